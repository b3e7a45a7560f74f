//! The SPIR-V object model: views, edits, and its forms.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spv_translator::spirv::spec::{Decoration, Op};
use spv_translator::spirv::{Annotations, Entry, Module, Place, Version, assemble, string_words};

const SAMPLE: &str = r#"
    OpCapability Kernel
    OpName %pair "pair"
    OpMemberName %pair 1 "second"
    OpDecorate %group Volatile
    %group = OpDecorationGroup
    OpGroupDecorate %group %sum
    OpGroupMemberDecorate %group %pair 1
    %int = OpTypeInt 32 0
    %pair = OpTypeStruct %int %int
    %signature = OpTypeFunction %int %int
    %seven = OpConstant %int 7
    %f = OpFunction %int None %signature
    %x = OpFunctionParameter %int
    %entry = OpLabel
    %sum = OpIAdd %int %x %seven
    OpBranch %exit
    %exit = OpLabel
    OpReturnValue %sum
    OpFunctionEnd"#;

fn sample() -> Module {
    assemble(SAMPLE.as_bytes(), Version::V1_2).unwrap().module
}

fn find(module: &Module, op: Op) -> Entry<'_> {
    module.entries().find(|entry| entry.is(op)).unwrap()
}

#[test]
fn blocks_know_their_function_and_their_neighbours() {
    let module = sample();
    let function = module.functions().next().unwrap();
    let [entry, exit] = function.blocks().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(
        (entry.previous(), entry.next(), exit.previous(), exit.next()),
        (None, Some(exit), Some(entry), None)
    );
    assert_eq!(exit.function(), Some(function));
    assert_eq!(entry.instructions().map(Entry::name).collect::<Vec<_>>(), ["OpIAdd", "OpBranch"]);

    let sum = find(&module, Op::IAdd);
    assert_eq!((sum.block(), sum.previous(), sum.next()), (Some(entry), None, entry.terminator()));
    assert_eq!(sum.as_value().unwrap().ty().unwrap().width(), Some(32));
    assert_eq!(module.value(sum.arguments()[1]).unwrap().constant_bits(), Some(7));
}

#[test]
fn groups_decorate_ids_and_members() {
    let module = sample();
    let annotations = Annotations::of(&module);
    let [sum, pair] = [Op::IAdd, Op::TypeStruct].map(|op| find(&module, op).result().unwrap());
    assert_eq!(annotations.find(sum, Decoration::Volatile), Some(&[][..]));
    assert_eq!(annotations.find(pair, Decoration::Volatile), None);
    assert_eq!(
        annotations.decorations(pair).iter().map(|each| each.member).collect::<Vec<_>>(),
        [Some(1)]
    );
    assert_eq!(annotations.member_name(pair, 1).unwrap(), b"second");
}

#[test]
fn edits_show_in_the_encoding() {
    let mut module = sample();
    let sum = find(&module, Op::IAdd);
    let (place, ty, operands, result) =
        (sum.id(), sum.result_type(), sum.arguments().to_vec(), sum.result().unwrap());
    let (_, product) = module.insert_result(Place::Before(place), Op::IMul, ty, &operands).unwrap();
    module.set_operands(place, &[ty.unwrap(), result, product, product]).unwrap();
    let exit = module.functions().next().unwrap().blocks().last().unwrap().id();
    module.remove(exit);
    assert!(module.insert(Place::End, Op::TypeVoid, &[result]).is_err());

    let module = Module::decode(&module.encode()).unwrap();
    let code: Vec<_> = module
        .entries()
        .skip_while(|entry| !entry.is(Op::Label))
        .map(|entry| entry.to_string())
        .collect();
    assert_eq!(
        code,
        [
            "%9 = OpLabel",
            "%11 = OpIMul %4 %8 %6",
            "%3 = OpIAdd %4 %11 %11",
            "OpBranch %10",
            "OpFunctionEnd"
        ]
    );
}

#[test]
fn a_module_built_from_nothing_is_what_rspirv_reads() {
    let mut module = Module::new(Version::V1_1);
    module.insert(Place::End, Op::Extension, &string_words(b"SPV_a").collect::<Vec<_>>()).unwrap();
    let (_, void) = module.insert_result(Place::End, Op::TypeVoid, None, &[]).unwrap();
    let (_, signature) = module.insert_result(Place::End, Op::TypeFunction, None, &[void]).unwrap();
    let (function, _) =
        module.insert_result(Place::End, Op::Function, Some(void), &[0, signature]).unwrap();
    module.insert(Place::EndOf(function), Op::FunctionEnd, &[]).unwrap();
    let end = module.entries().last().unwrap().id();
    let (block, _) = module.insert_result(Place::Before(end), Op::Label, None, &[]).unwrap();
    module.insert(Place::EndOf(block), Op::Return, &[]).unwrap();

    let loaded = rspirv::dr::Module::try_from(&module).unwrap();
    assert_eq!(loaded.extensions[0].operands[0].unwrap_literal_string(), "SPV_a");
    assert_eq!(loaded.functions[0].blocks[0].instructions[0].class.opcode, Op::Return);
    assert_eq!(Module::try_from(&loaded).unwrap().to_words()[5..], module.to_words()[5..]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn unknown_instructions_survive_in_either_byte_order(
        inserted in prop::collection::vec((any::<prop::sample::Index>(), 0xf000..=0xffff_u32, prop::collection::vec(any::<u32>(), 0..6)), 0..8),
        minor in 0..=6_u32,
    ) {
        let module = sample();
        let mut instructions: Vec<Vec<u32>> = module.entries().map(|entry| entry.words().to_vec()).collect();
        for (place, opcode, operands) in inserted {
            let first = (operands.len() as u32 + 1) << 16 | opcode;
            instructions.insert(place.index(instructions.len()), [vec![first], operands].concat());
        }
        let mut words = [module.header.words().to_vec(), instructions.concat()].concat();
        words[1] = 1 << 16 | minor << 8;
        for to_bytes in [u32::to_le_bytes, u32::to_be_bytes] {
            let bytes: Vec<u8> = words.iter().copied().flat_map(to_bytes).collect();
            prop_assert_eq!(&Module::decode(&bytes).unwrap().to_words(), &words);
        }
    }

    #[test]
    fn any_number_and_any_name_survive_assembly(width in prop::sample::select(vec![16_u32, 32, 64]), kind in 0..3_u32, bits: u64, name in "[^\0]{0,12}") {
        let mut module = Module::new(Version::V1_0);
        let (op, operands) = if kind == 2 { (Op::TypeFloat, vec![width]) } else { (Op::TypeInt, vec![width, kind]) };
        let (_, ty) = module.insert_result(Place::End, op, None, &operands).unwrap();
        let bits = bits >> (64 - width);
        module.insert_result(Place::End, Op::Constant, Some(ty), &[bits as u32, (bits >> 32) as u32][..width.div_ceil(32) as usize]).unwrap();
        module.insert(Place::End, Op::Name, &[ty].into_iter().chain(string_words(name.as_bytes())).collect::<Vec<_>>()).unwrap();
        let again = assemble(&module.disassemble().unwrap(), Version::V1_6).unwrap().module;
        prop_assert_eq!(again.to_words(), module.to_words());
    }
}
