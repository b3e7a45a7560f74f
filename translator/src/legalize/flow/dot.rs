//! Draws control-flow graphs in Graphviz's DOT language, with constructs as nested boxes.

use spv_ir::analysis::{Cfg, GlobalNames, LocalNames};
use spv_ir::entity::IdSet;
use spv_ir::{BlockId, Body, GlobalId, Module, Op, Result};

use super::constructs::{ConstructId, Constructs, Kind};
use super::markers::MarkerFunctions;

/// One graph, with a box for each function.
pub fn draw(module: &Module) -> Result<String> {
    let (marker_functions, names) = (MarkerFunctions::of(module), GlobalNames::of(module));
    let job = |(): &mut (), id, body: &Body| {
        let constructs = Constructs::of(body, &marker_functions.read(module, id, body));
        let drawing = Drawing { module, function: id, body, text: String::new() };
        Ok(drawing.function(&names.get(id), constructs.as_ref()))
    };
    let functions = module.map_bodies(|| (), job)?.concat();
    Ok(format!(
        "digraph {{\n  graph [fontname=Helvetica, labeljust=l, style=\"rounded,filled\", \
         color=gray60];\n  node [fontname=Helvetica, shape=box, style=filled, fillcolor=white, \
         height=0.3];\n  edge [fontname=Helvetica, fontsize=10];\n{functions}}}\n"
    ))
}

/// Graphviz reads escapes and HTML entities even in a plain string.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

fn look(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Selection => ("selection", "#fdf3d7"),
        Kind::Switch => ("switch", "#e2f2dc"),
        Kind::Case => ("case", "#f1f9ee"),
        Kind::Loop => ("loop", "#dcebf9"),
        Kind::Continue => ("continue", "#ebe2f5"),
    }
}

struct Drawing<'a> {
    module: &'a Module,
    function: GlobalId,
    body: &'a Body,
    text: String,
}

impl Drawing<'_> {
    fn line(&mut self, depth: usize, line: &str) {
        self.text.extend(std::iter::repeat_n("  ", depth).chain([line, "\n"]));
    }

    fn node(&self, block: BlockId) -> String {
        format!("f{}b{}", self.function.index(), block.index())
    }

    fn function(mut self, name: &str, constructs: Option<&Constructs>) -> String {
        // Box 0 is the function, and each construct has its index plus one.
        let slot = |id: Option<ConstructId>| id.map_or(0, |id| id.index() + 1);
        let all = constructs.map_or(&[][..], |it| &it.all);
        let mut boxes = vec![(Vec::new(), Vec::new()); all.len() + 1];
        for block in self.body.blocks() {
            boxes[slot(constructs.and_then(|it| it.innermost[block]))].0.push(block);
        }
        (1..).zip(all).for_each(|(index, it)| boxes[slot(it.parent)].1.push(index));

        let (names, title) = (LocalNames::of(self.body), format!("@{name}"));
        let mut work = vec![(1, Some(0))];
        while let Some((depth, next)) = work.pop() {
            let Some(index) = next else {
                self.line(depth, "}");
                continue;
            };
            let (label, colour) =
                if index == 0 { (&*title, "white") } else { look(all[index - 1].kind) };
            self.line(depth, &format!("subgraph cluster_f{}c{index} {{", self.function.index()));
            self.line(depth + 1, &format!("label={}; fillcolor=\"{colour}\";", quoted(label)));
            for &block in &boxes[index].0 {
                let label = quoted(&format!("%{}", names.get(block)));
                self.line(depth + 1, &format!("{} [label={label}];", self.node(block)));
            }
            work.push((depth, None));
            work.extend(boxes[index].1.iter().rev().map(|&inner| (depth + 1, Some(inner))));
        }
        let (cfg, mut placed) = (Cfg::new(self.body), IdSet::new());
        let unreached = self.body.blocks().filter(|&block| !cfg.is_reachable(block));
        for from in cfg.reverse_postorder().iter().copied().chain(unreached) {
            placed.insert(from);
            self.edges(from, &placed);
        }
        self.text
    }

    fn edges(&mut self, from: BlockId, placed: &IdSet<BlockId>) {
        let Some(branch) = self.body.terminator(from) else { return };
        let operands = self.body.operands(branch);
        for (place, operand) in operands.iter().enumerate() {
            let Some(to) = operand.as_block() else { continue };
            let label = match (self.body[branch].op, place) {
                (Op::CondBr, _) => Some((place == 1).to_string()),
                (Op::Switch, 1) => Some("default".into()),
                (Op::Switch, _) => {
                    self.module.as_signed(operands[place - 1]).map(|it| it.to_string())
                }
                _ => None,
            };
            // An edge that goes back is written reversed, so that a loop's header is drawn on top.
            let is_back = placed.contains(to);
            let (tail, head) = if is_back { (to, from) } else { (from, to) };
            let label = label.map(|text| format!("label={}", quoted(&text)));
            let style = is_back.then(|| "dir=back, style=dashed".into());
            let attributes = label.into_iter().chain(style).collect::<Vec<_>>().join(", ");
            self.line(1, &format!("{} -> {} [{attributes}];", self.node(tail), self.node(head)));
        }
    }
}
