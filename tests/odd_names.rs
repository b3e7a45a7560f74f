//! Names with any bytes survive every form, or are refused, and two never become one.

use spv_translate::{Action, Format, Job, Options, Result};

/// Each as IR spells it, with another that differs only in the odd part.
const PAIRS: [[&str; 2]; 5] = [
    [r"a\22", r"a\5C"],
    [r"a\0Ab", r"a\0D\0Ab"],
    [r"a\0D", r"a\0A"],
    [r"a\FF", r"a\FE"],
    [r"\22\0A\09OpReturn", r"\5C\22\0A\09"],
];

fn run(action: Action, input: &[u8], format: Format) -> Result<Vec<u8>> {
    Ok(Job::new(&Options::default()).run(&action, input, Some(format))?.into_bytes())
}

fn rewritten(input: &[u8], format: Format) -> Vec<u8> {
    run(Action::Rewrite(Vec::new()), input, format).unwrap()
}

fn module(names: [&str; 2]) -> Vec<u8> {
    let part = |name| {
        format!(
            r#"%"t{name}" = type {{ i32 }}
            @"g{name}" = addrspace(1) global %"t{name}" zeroinitializer
            define spir_kernel void @"k{name}"(i32 %"p{name}") {{
            "b{name}": store i32 %"p{name}", ptr addrspace(1) @"g{name}"
            ret void
            }}
            "#
        )
    };
    format!("target triple = \"spir64\"\n{}", names.map(part).concat()).into_bytes()
}

#[test]
fn names_survive_bitcode_a_binary_and_assembly() {
    for names in PAIRS {
        let ir = module(names);
        let through = [Format::Binary, Format::Assembly].map(|format| {
            let spirv = run(Action::ToSpirv, &ir, format).unwrap();
            run(Action::FromSpirv, &spirv, Format::Text).unwrap()
        });
        let from_bitcode = rewritten(&rewritten(&ir, Format::Bitcode), Format::Text);
        for text in through.into_iter().chain([from_bitcode]) {
            let text = String::from_utf8(rewritten(&text, Format::Text)).unwrap();
            assert_eq!(text.matches("\ndefine ").count(), 2);
            for (name, lead) in
                names.iter().flat_map(|it| ["%\"t", "@\"g", "@\"k", "%\"p"].map(|lead| (it, lead)))
            {
                assert!(text.contains(&format!("{lead}{name}\"")), "no {lead}{name} in {text}");
            }
        }
    }
}

#[test]
fn names_stay_inside_their_labels_in_dot() {
    let without_strings = |names| {
        let dot = String::from_utf8(rewritten(&module(names), Format::Dot)).unwrap();
        let plain = dot.replace(r"\\", "").replace(r#"\""#, "");
        plain.split('"').step_by(2).collect::<String>()
    };
    for names in PAIRS {
        assert_eq!(without_strings(names), without_strings(["a", "b"]));
    }
}

#[test]
fn a_nul_in_a_name_is_refused_as_llvm_refuses_it() {
    let refusal = |input: &[u8]| run(Action::Rewrite(Vec::new()), input, Format::Text).unwrap_err();
    for lead in ["\"t", "\"g", "\"k", "\"p", "\"b"] {
        let ir =
            String::from_utf8(module(["x", "y"])).unwrap().replace(lead, &format!("{lead}\\00"));
        assert!(refusal(ir.as_bytes()).message().contains("has a NUL"), "{lead}");
    }
    let mut bitcode = rewritten(&module(["###", "y"]), Format::Bitcode);
    let at = bitcode.windows(4).rposition(|it| it == b"k###").unwrap();
    bitcode[at + 2] = 0;
    assert!(refusal(&bitcode).message().contains("has a NUL"));
}

#[test]
fn a_name_adds_no_line_to_a_report() {
    let report = run(Action::Report, b"OpExtension \"a\n Version: 9\"", Format::Text).unwrap();
    assert!(String::from_utf8(report).unwrap().contains("Extension: a\\n Version: 9\n"));
}

#[test]
fn a_debug_name_does_not_take_the_name_of_a_builtin() {
    let builtins = [("SPV-IR", "_Z22__spirv_ControlBarrieriii"), ("CL1.2", "_Z7barrierj")];
    for (form, name) in builtins {
        let assembly = format!(
            r#"OpCapability Addresses OpCapability Kernel OpCapability Linkage
            OpMemoryModel Physical64 OpenCL OpName %f "{name}"
            %int = OpTypeInt 32 0 %void = OpTypeVoid %type = OpTypeFunction %void
            %group = OpConstant %int 2 %local = OpConstant %int 272
            %f = OpFunction %void None %type %entry = OpLabel
            OpControlBarrier %group %group %local OpReturn OpFunctionEnd"#
        );
        let options = Options::from_ron(&format!("(builtins: \"{form}\")")).unwrap();
        let ir = spv_translate::from_spirv(assembly.as_bytes(), &options).unwrap();
        let ir = String::from_utf8(ir).unwrap();
        assert!(ir.contains(&format!("declare spir_func void @{name}(")), "{ir}");
    }
}
