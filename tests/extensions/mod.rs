//! The modules of `cases.ll`.

pub struct Case {
    pub extension: &'static str,
    /// A word that the assembly must hold.
    pub mark: &'static str,
    pub ir: String,
}

pub fn cases() -> Vec<Case> {
    let case = |text: &'static str| {
        let (heading, body) = text.split_once('\n').unwrap();
        let (extension, mark) = heading.trim().split_once(' ').unwrap();
        Case { extension, mark, ir: format!("target triple = \"spir64\"\n{body}") }
    };
    include_str!("cases.ll").split("\n;; ").skip(1).map(case).collect()
}
