//! Takes an input through all that the product can do with it. Any step may refuse, but what a
//! step writes must be read again.

use spv_translate::{Action, ErrorKind, Format, Job, Options, PASSES, Result, spirv};

/// An input's length chooses among these, so that most mutations keep the choice.
const OPTIONS: &[&str] = &[
    "()",
    "(llvm_version: 15, builtins: \"CL1.2\", max_version: \"1.0\")",
    "(llvm_version: 17, builtins: \"CL2.0\", extensions: \"-all\", keep_argument_types: true)",
    "(llvm_version: 19, extensions: \"+all\", preserve_auxdata: true, builtin_format: \"global\")",
    "(llvm_version: 23, extensions: \"+SPV_KHR_untyped_pointers\", fix_spec_constants: true)",
    "(llvm_version: 21, debug_format: \"nonsemantic-shader-200\", target_env: \"spv1.6\")",
    "(llvm_version: 18, debug_format: \"nonsemantic-shader-100\", target_env: \"vulkan1.3\")",
];

const REWRITE: Action = Action::Rewrite(Vec::new());

struct Case {
    options: Options,
    choice: usize,
}

impl Case {
    fn new(input: &[u8]) -> Self {
        let choice = input.len() / 4;
        let text = OPTIONS.get(choice % (OPTIONS.len() + 4)).unwrap_or(&OPTIONS[0]);
        Self { options: Options::from_ron(text).expect("the options are right"), choice }
    }

    fn run(&self, action: &Action, input: &[u8], format: Option<Format>) -> Result<Vec<u8>> {
        let output = Job::new(&self.options).run(action, input, format);
        output.map(|it| it.into_bytes()).inspect_err(|error| drop(error.describe(input)))
    }

    fn write(&self, action: &Action, input: &[u8], format: Format) -> Option<Vec<u8>> {
        let output = self.run(action, input, Some(format)).ok()?;
        if let Err(error) = self.run(&REWRITE, &output, None) {
            let error = (error.kind() == ErrorKind::Malformed).then(|| error.describe(&output));
            assert_eq!(error, None, "we cannot read the {format} that we wrote");
        }
        Some(output)
    }

    fn ir_format(&self) -> Format {
        if self.choice.is_multiple_of(2) { Format::Text } else { Format::Bitcode }
    }

    /// One of the rarer actions.
    fn extra(&self, input: &[u8]) {
        let pass = PASSES[self.choice / 9 % PASSES.len()].name.to_owned();
        let (action, format) = match self.choice % 9 {
            0 => (Action::RoundTrip, None),
            1 => (Action::Analyze(pass), None),
            2 | 3 => (Action::Rewrite(vec![pass]), None),
            _ if !spirv::is_binary(input) && !spirv::is_assembly(input) => {
                ([Action::ToSpirv, REWRITE][self.choice % 2].clone(), Some(Format::Dot))
            }
            4 => (Action::Report, None),
            5 => (Action::ListSpecConstants, None),
            6 => (REWRITE, Some(Format::Ron)),
            _ => {
                let passes = ["strip-reflect", "strip-debug", "compact-ids"];
                (Action::Rewrite(passes.map(String::from).into()), None)
            }
        };
        drop(self.run(&action, input, format));
    }
}

pub fn ir(input: &[u8]) {
    let case = Case::new(input);
    case.write(&REWRITE, input, case.ir_format());
    if let Some(lowered) = case.write(&Action::ToSpirv, input, Format::Binary) {
        case.write(&Action::FromSpirv, &lowered, case.ir_format());
    }
    case.extra(input);
}

pub fn spirv(input: &[u8]) {
    let case = Case::new(input);
    if case.choice.is_multiple_of(5) {
        case.write(&REWRITE, input, Format::Assembly);
    }
    if let Some(lifted) = case.write(&Action::FromSpirv, input, case.ir_format()) {
        case.write(&Action::ToSpirv, &lifted, Format::Binary);
    }
    case.extra(input);
}
