use std::fmt::Write;

use spv_ir::{BinaryOp, IntPredicate, LlvmVersion, Value, text, verify};

use super::constructs::Kind;
use super::*;
use crate::Options;

type Rewrite = fn(&mut Module, &Target) -> Result<()>;

fn try_rewrite(source: &str, pass: Rewrite) -> Result<Module> {
    let mut module = text::parse(source.as_bytes()).unwrap();
    verify::verify(&module).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let options = Options::default();
    let target = Target::of(&mut module, &options).unwrap();
    pass(&mut module, &target)?;
    verify::verify(&module).unwrap_or_else(|error| panic!("{error}\n{source}\n{}", shown(&module)));
    Ok(module)
}

fn structured(source: &str) -> Module {
    let module = try_rewrite(source, structurize).unwrap();
    assert!(constructs(&module).is_some(), "{source}\n{}", shown(&module));
    module
}

fn shown(module: &Module) -> String {
    String::from_utf8(text::print(module, LlvmVersion::default()).unwrap().concat()).unwrap()
}

fn constructs(module: &Module) -> Option<Constructs> {
    let (function, body) = module.bodies()[0];
    Constructs::of(body, &MarkerFunctions::of(module).read(module, function, body))
}

/// The constructs around the block of this name, innermost first.
fn kinds_around(module: &Module, name: &str) -> Vec<Kind> {
    let (body, constructs) = (module.bodies()[0].1, constructs(module).unwrap());
    let block = body.blocks().find(|&block| body.name(block) == name.as_bytes()).unwrap();
    let ids =
        std::iter::successors(constructs.innermost[block], |id| constructs.all[id.index()].parent);
    ids.map(|id| constructs.all[id.index()].kind).collect()
}

/// The first values that the function passes to `@note`. Poison is `None`, and may not be used.
fn notes(module: &Module, argument: u32) -> Vec<u32> {
    let body = module.bodies()[0].1;
    let mut values = vec![None; body.inst_count()];
    let get = |values: &[Option<u32>], value: Value| match value.as_inst() {
        Some(inst) => values[inst.index()],
        None if value.as_param().is_some() => Some(argument),
        None => module.as_bits(value).map(|bits| bits as u32),
    };
    let (mut notes, mut previous, mut next) = (Vec::new(), None, body.entry());
    while let Some(block) = next.take().filter(|_| notes.len() < 200) {
        let taken = |phi| body.incoming(phi).find(|it| Some(it.1) == previous).unwrap().0;
        let phis: Vec<_> = body.phis(block).map(|phi| (phi, get(&values, taken(phi)))).collect();
        phis.iter().for_each(|&(phi, value)| values[phi.index()] = value);
        for inst in body.insts_of(block).skip(phis.len()) {
            let operands = body.operands(inst);
            let at = |place: usize| get(&values, operands[place]).expect("poison is used");
            let mut go =
                |place: usize| (previous, next) = (Some(block), operands[place].as_block());
            match body[inst].op {
                Op::Binary(BinaryOp::Add) => values[inst.index()] = Some(at(0).wrapping_add(at(1))),
                Op::Binary(BinaryOp::Mul) => values[inst.index()] = Some(at(0).wrapping_mul(at(1))),
                Op::Binary(BinaryOp::LShr) => values[inst.index()] = Some(at(0) >> at(1)),
                Op::ICmp(IntPredicate::Eq) => values[inst.index()] = Some((at(0) == at(1)).into()),
                Op::Call(_) if module.callee(body, inst) == module.find_global("note") => {
                    notes.push(at(1))
                }
                Op::Select => values[inst.index()] = get(&values, operands[2 - at(0) as usize]),
                Op::Store(_) => {
                    values[operands[1].as_inst().unwrap().index()] = get(&values, operands[0])
                }
                Op::Load(_) => values[inst.index()] = get(&values, operands[0]),
                Op::Alloca { .. } | Op::Call(_) | Op::Ret => {}
                Op::Br => go(0),
                Op::CondBr => go(if at(0) == 1 { 1 } else { 2 }),
                Op::Switch => {
                    let case = (2..operands.len()).step_by(2).find(|&place| at(place) == at(0));
                    go(case.map_or(1, |place| place + 1));
                }
                other => panic!("`{}` is reached", other.name()),
            }
        }
    }
    notes
}

struct Chance(u64);

impl Chance {
    fn below(&mut self, bound: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// A function of this graph, in which each block has two phis that may swap, uses a value of some
/// dominator, and now and then the token of one.
fn program(graph: &[Vec<usize>], chance: &mut Chance, has_tokens: bool) -> String {
    let node = spv_ir::BlockId::new;
    let edges = graph
        .iter()
        .enumerate()
        .flat_map(|(from, to)| to.iter().map(move |&to| (node(from), node(to))));
    let cfg = Cfg::from_edges(graph.len(), Some(node(0)), &edges.collect::<Vec<_>>());
    let dominators = spv_ir::analysis::Dominators::new(&cfg);
    let mut text = String::from("define void @f(i32 %x0) {\n");
    for (at, targets) in graph.iter().enumerate() {
        let sources = cfg.predecessors(node(at));
        writeln!(text, "b{at}:").unwrap();
        if sources.is_empty() {
            let first = if at == 0 { String::new() } else { format!("%x{at} = add i32 1, 1\n") };
            writeln!(text, "{first}%y{at} = add i32 %x{at}, 7").unwrap();
        }
        for (phi, input) in [("x", "v"), ("y", "x")].into_iter().filter(|_| !sources.is_empty()) {
            let inputs: Vec<_> =
                sources.iter().map(|it| format!("[%{input}{0}, %b{0}]", it.index())).collect();
            writeln!(text, "%{phi}{at} = phi i32 {}", inputs.join(", ")).unwrap();
        }
        let above =
            std::iter::successors(dominators.immediate(node(at)), |&it| dominators.immediate(it));
        let above = above.take(1 + chance.below(4)).last().map(|it| it.index());
        let far = above.map_or("1".into(), |above| format!("%v{above}"));
        let mut bundle = String::new();
        if has_tokens {
            writeln!(text, "%t{at} = call token @llvm.experimental.convergence.anchor()").unwrap();
            bundle = format!(
                "[\"convergencectrl\"(token %t{})]",
                above.filter(|_| chance.below(4) == 0).unwrap_or(at)
            );
        }
        writeln!(
            text,
            "%s{at} = add i32 %x{at}, {far}\n%m{at} = mul i32 %s{at}, {}\n%v{at} = add i32 %m{at}, %y{at}\n\
             call void @note(i32 %v{at}) {bundle}\n%k{at} = lshr i32 %v{at}, {}",
            2 * chance.below(1 << 30) + 1,
            32 - targets.len().max(2).ilog2(),
        )
        .unwrap();
        let end = match &targets[..] {
            [] => "ret void".into(),
            [to] => format!("br label %b{to}"),
            [one, other] => format!(
                "%c{at} = icmp eq i32 %k{at}, 0\nbr i1 %c{at}, label %b{one}, label %b{other}"
            ),
            [default, cases @ ..] => {
                let cases =
                    cases.iter().enumerate().map(|(case, to)| format!("i32 {case}, label %b{to} "));
                format!("switch i32 %k{at}, label %b{default} [{}]", cases.collect::<String>())
            }
        };
        writeln!(text, "{end}").unwrap();
    }
    text + "}\ndeclare void @note(i32)\ndeclare token @llvm.experimental.convergence.anchor()\n"
}

fn random_graph(chance: &mut Chance) -> Vec<Vec<usize>> {
    let (size, stride, backward) =
        (2 + chance.below(30), 2 + chance.below(8), 2 + chance.below(12));
    let targets = |from: usize| {
        let count = if from + 1 == size {
            0
        } else {
            [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 4, 17][chance.below(12)]
        };
        let target = |_| match chance.below(backward) {
            0 => from.saturating_sub(chance.below(stride)).max(1),
            _ => (from + 1 + chance.below(stride)).min(size - 1),
        };
        (0..count).map(target).collect()
    };
    (0..size).map(targets).collect()
}

fn assert_same(source: &str, after: &Module) {
    let before = text::parse(source.as_bytes()).unwrap();
    for argument in [1, 0x1234_5678, 0x9e37_79b9, 0xdead_beef] {
        assert_eq!(notes(&before, argument), notes(after, argument), "{source}\n{}", shown(after));
    }
}

fn count_notes(module: &Module) -> usize {
    let (body, note) = (module.bodies()[0].1, module.find_global("note"));
    let cfg = Cfg::new(body);
    let insts = cfg.reverse_postorder().iter().flat_map(|&block| body.insts_of(block));
    insts.filter(|&inst| module.callee(body, inst) == note).count()
}

#[test]
fn random_graphs_become_structured_and_compute_the_same() {
    for seed in 0..200 {
        let mut chance = Chance(seed);
        let source = program(&random_graph(&mut chance), &mut chance, seed % 3 == 0);
        let module = structured(&source);
        assert_same(&source, &module);
        assert_eq!(count_notes(&module), count_notes(&text::parse(source.as_bytes()).unwrap()));
    }
}

#[test]
fn merged_regions_have_one_exit_and_compute_the_same() {
    for seed in 0..100 {
        let mut chance = Chance(seed);
        let source = program(&random_graph(&mut chance), &mut chance, false);
        let module = try_rewrite(&source, |module, _| merge_region_exits(module)).unwrap();
        assert_same(&source, &module);
        let Regions { cfg, loops, .. } = Regions::of_cycles(module.bodies()[0].1);
        for id in loops.iter() {
            let targets = loops.nodes(id).iter().flat_map(|&block| cfg.successors(block));
            let exits: Vec<_> = targets.filter(|&&to| !loops.contains(id, to)).collect();
            assert!(exits.windows(2).all(|pair| pair[0] == pair[1]), "{}", shown(&module));
        }
    }
}

#[test]
fn deep_graphs_stay_within_the_nesting_limit() {
    const SIZE: usize = 1100;
    let shapes: [fn(usize) -> Vec<usize>; 3] = [
        |at| vec![at + 1, at + 1, at + 1, SIZE],
        |at| vec![at + 1, at + 1, at + 1, at.max(2) - 1],
        |at| vec![at + 1, (at + 3).min(SIZE), at.max(3) - 2],
    ];
    for shape in shapes {
        let graph: Vec<_> = (0..SIZE).map(shape).chain([vec![]]).collect();
        let source = program(&graph, &mut Chance(1), false);
        let module = structured(&source);
        assert_same(&source, &module);
        assert!(module.bodies()[0].1.operand_pool().len() < 200 * SIZE);
        let mut depths = Vec::new();
        for construct in constructs(&module).unwrap().all {
            depths.push(1 + construct.parent.map_or(0, |parent| depths[parent.index()]));
        }
        assert!(depths.iter().all(|&depth| depth < 1023));
    }
}

#[test]
fn convergent_calls_keep_their_loops_apart_or_are_refused() {
    let ladder = |size: usize| {
        let graph: Vec<_> =
            (0..size).map(|at| vec![at + 1, at.max(2) - 1]).chain([vec![]]).collect();
        program(&graph, &mut Chance(1), false).replace("@note(i32)", "@note(i32) convergent")
    };
    let loops = constructs(&structured(&ladder(258))).unwrap().all;
    assert_eq!(loops.iter().filter(|it| it.kind == Kind::Loop).count(), 256);
    let error = try_rewrite(&ladder(260), structurize).err().unwrap();
    assert!(error.message().contains("more than 256 nested loops"), "{error}");
}

const WAVE_BEFORE_BREAK: &str = r#"
define void @f(i1 %a, i1 %b) convergent {
entry:
  %outer = call token @llvm.experimental.convergence.entry()
  br label %head
head:
  %inner = call token @llvm.experimental.convergence.loop() ["convergencectrl"(token %outer)]
  br i1 %a, label %leave, label %latch, !hlsl.controlflow.hint !0
leave:
  call void @wave() ["convergencectrl"(token %inner)]
  br label %done
latch:
  br i1 %b, label %head, label %done, !llvm.loop !1
done:
  call void @wave() ["convergencectrl"(token %outer)]
  ret void
}
declare void @wave() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.loop()
!0 = !{!"hlsl.controlflow.hint", i32 2}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
"#;

#[test]
fn a_token_keeps_its_user_in_the_loop() {
    let report = report_regions(&text::parse(WAVE_BEFORE_BREAK.as_bytes()).unwrap()).unwrap();
    assert_eq!(report, "@f: %entry %done\n  loop %head: %head %leave %latch\n");
    let module = structured(WAVE_BEFORE_BREAK);
    assert!(kinds_around(&module, "leave").contains(&Kind::Loop));
    assert_eq!(kinds_around(&module, "done"), []);
    assert!(!shown(&module).contains("convergence"));
}

#[test]
fn hints_become_controls() {
    let module = structured(WAVE_BEFORE_BREAK);
    let (function, body) = module.bodies()[0];
    let markers = MarkerFunctions::of(&module).read(&module, function, body);
    let masks: Vec<_> =
        markers.iter().map(|(_, it)| (it.is_loop, module.as_bits(it.control[0]))).collect();
    assert_eq!(masks, [(true, Some(2)), (false, Some(1))]);
}

/// Blocks are `name: merge? continue? -> targets`, with `switch` first among the targets of one.
fn marked(blocks: &str) -> String {
    let mut text = String::from("define void @f(i1 %c, i32 %n) {\n");
    for block in blocks.split(';') {
        let (head, targets) = block.split_once("->").unwrap();
        let (name, named) = head.split_once(':').unwrap();
        let named: Vec<_> =
            named.split_whitespace().map(|it| format!("ptr blockaddress(@f, %{it}), ")).collect();
        writeln!(text, "{name}:\ncall void @wave()").unwrap();
        if let Some(kind) = [None, Some("Selection"), Some("Loop")][named.len()] {
            writeln!(text, "call void @__spirv_{kind}Merge({}i32 0)", named.concat()).unwrap();
        }
        text += &match &targets.split_whitespace().collect::<Vec<_>>()[..] {
            [] => "ret void\n".into(),
            ["switch", default, cases @ ..] => {
                let cases =
                    cases.iter().enumerate().map(|(case, to)| format!("i32 {case}, label %{to} "));
                format!("switch i32 %n, label %{default} [{}]\n", cases.collect::<String>())
            }
            [to] => format!("br label %{to}\n"),
            targets => format!("br i1 %c, label %{}, label %{}\n", targets[0], targets[1]),
        };
    }
    text + "}\ndeclare void @wave() convergent\ndeclare void @__spirv_SelectionMerge(ptr, i32)\n\
            declare void @__spirv_LoopMerge(ptr, ptr, i32)\n"
}

#[test]
fn merges_that_hold_are_left_alone() {
    for blocks in [
        "e: m -> a b; a: ->; b: ->; m: ->",
        "e: -> h; h: m h -> h m; m: ->",
        "e: -> h; h: m k -> a; a: -> m; k: -> h; m: ->",
        "e: -> h; h: m k -> a m; a: j -> b j; b: -> m k; j: -> k; k: -> h m; m: ->",
        "e: m -> switch d; d: j -> a j; a: -> m; j: -> m; m: ->",
        "e: m -> switch d a a b; a: -> d; d: -> b; b: -> m; m: ->",
        "e: -> h; h: m k -> s; s: j -> switch j a b; a: -> k; b: -> m; j: -> k; k: -> h; m: ->",
        "e: -> h; h: m k -> k; k: j -> a j; a: -> j; j: -> h m; m: ->",
    ] {
        let untouched = try_rewrite(&marked(blocks), |_, _| Ok(())).unwrap();
        assert_eq!(shown(&structured(&marked(blocks))), shown(&untouched), "{blocks}");
    }
}

#[test]
fn merges_that_do_not_hold_are_replaced() {
    for blocks in [
        "e: m -> a b; a: -> b m; b: -> m; m: -> x y; x: ->; y: ->",
        "e: m -> a m; a: m -> b m; b: -> m; m: ->",
        "e: -> h m; h: m h -> h m; m: ->",
        "e: -> h; h: m k -> a; a: -> h k; k: -> h m; m: ->",
        "e: -> h; h: m k -> k; k: -> m; m: ->",
        "e: -> h; h: m h -> a m; a: -> h; m: ->",
        "e: m -> switch m b a; a: -> b; b: -> m; m: ->",
        "e: m -> a m; a: j -> b j; b: -> m; j: -> m; m: ->",
        "e: -> h; h: m k -> i; i: j l -> l m; l: -> i j; j: -> k; k: -> h; m: ->",
    ] {
        assert!(constructs(&text::parse(marked(blocks).as_bytes()).unwrap()).is_none(), "{blocks}");
        structured(&marked(blocks));
    }
}

#[test]
fn a_stale_merge_still_tells_what_is_in_its_loop() {
    let module = structured(&marked("e: -> h m; h: m k -> a; a: -> b k; b: -> m; k: -> h; m: ->"));
    assert!(kinds_around(&module, "b").contains(&Kind::Loop));
    assert!(!kinds_around(&module, "m").contains(&Kind::Loop));
}

fn pointer_out_of_loop(definition: &str) -> String {
    format!(
        "define void @f(ptr %base, i1 %c, i32 %n) {{\nentry: br label %head\n\
         head: br i1 %c, label %other, label %body\n\
         body: %i = add i32 %n, 1\n%p = {definition}\n%q = getelementptr i32, ptr %p, i32 %i\n\
         br i1 %c, label %head, label %use\nuse: store i32 1, ptr %q\nret void\nother: ret void\n}}"
    )
}

#[test]
fn a_pointer_is_made_again_or_refused() {
    let text = shown(&structured(&pointer_out_of_loop("getelementptr i32, ptr %base, i32 %i")));
    assert!(!text.contains("phi ptr") && text.matches("getelementptr").count() == 4, "{text}");
    let error =
        try_rewrite(&pointer_out_of_loop("load ptr, ptr %base"), structurize).err().unwrap();
    assert!(error.message().contains("would need a phi"), "{error}");
}

#[test]
fn a_drawing_nests_constructs_and_escapes_names() {
    let source =
        WAVE_BEFORE_BREAK.replace("%leave", r#"%"a\22&\5CN""#).replace("leave:", r#""a\22&\5CN":"#);
    let drawing = draw(&structured(&source)).unwrap();
    assert!(drawing.contains(r#"[label="%\"a\\22&amp;\\5CN\""];"#), "{drawing}");
    assert!(
        drawing.contains("\n      label=\"loop\"")
            && drawing.contains("\n        label=\"selection\"")
    );
}
