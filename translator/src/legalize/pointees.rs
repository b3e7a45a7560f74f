//! Gives pointers the pointee types that SPIR-V needs and an opaque `ptr` lacks.
//!
//! Pointers that should agree, such as a phi and its inputs, form a class, and each class keeps
//! the best evidence that it has seen. Functions are solved apart; then each call joins an
//! argument and a parameter of which one still has no evidence.
//!
//! Ensures: each pointer has one pointee. A use that disagrees costs a cast, never an error.
//! Invariant: ties go to the earliest evidence, so the result ignores the thread count.

use spv_ir::entity::SideTable;
use spv_ir::{
    Body, CastOp, GlobalId, InstId, LocalTable, Module, Op, Result, Type, TypeId, Value, ValueKind,
};

use crate::mapping::attributes::passed_type;
use crate::mapping::callees::{Callee, Callees};
use crate::mapping::mangling;

/// Pointers to pointers are followed this deep, which also ends cycles.
const DEEPEST: usize = 4;

/// How far a piece of evidence is trusted, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    #[default]
    Nothing,
    /// A step over bytes, which is how optimisers write any offset.
    Bytes,
    Access,
    /// A typed pointer or a mangled name in the input.
    Hint,
    Definition,
    /// What may not change: the type of an `alloca`, or of a `byval` parameter.
    Fixed,
}

/// What is known of one pointer.
#[derive(Clone, Copy, Debug, Default)]
enum Known {
    #[default]
    Nothing,
    /// Its definition decides.
    Pointee(TypeId),
    Class(u32),
}

#[derive(Clone, Copy)]
struct Class {
    parent: u32,
    rank: Rank,
    pointee: TypeId,
    /// If it points to pointers, their class.
    inner: Option<u32>,
}

/// A union-find structure.
#[derive(Default)]
struct Classes(Vec<Class>);

impl Classes {
    fn add(&mut self, rank: Rank, pointee: TypeId) -> u32 {
        let id = self.0.len() as u32;
        self.0.push(Class { parent: id, rank, pointee, inner: None });
        id
    }

    fn root(&mut self, mut id: u32) -> usize {
        while self.0[id as usize].parent != id {
            let grandparent = self.0[self.0[id as usize].parent as usize].parent;
            self.0[id as usize].parent = grandparent;
            id = grandparent;
        }
        id as usize
    }

    fn suggest(&mut self, known: Known, rank: Rank, pointee: TypeId) {
        if let Known::Class(id) = known {
            let root = self.root(id);
            let class = &mut self.0[root];
            if rank > class.rank {
                (class.rank, class.pointee) = (rank, pointee);
            }
        }
    }

    fn rank(&mut self, known: Known) -> Rank {
        match known {
            Known::Nothing => Rank::Nothing,
            Known::Pointee(_) => Rank::Definition,
            Known::Class(id) => {
                let root = self.root(id);
                self.0[root].rank
            }
        }
    }

    fn join(&mut self, first: Known, second: Known) {
        let mut pair = match (first, second) {
            (Known::Class(first), Known::Class(second)) => Some((first, second)),
            (Known::Pointee(pointee), other) | (other, Known::Pointee(pointee)) => {
                return self.suggest(other, Rank::Definition, pointee);
            }
            _ => None,
        };
        while let Some((first, second)) = pair.take() {
            let (first, second) = (self.root(first), self.root(second));
            let (kept, lost) = if self.0[second].rank > self.0[first].rank {
                (second, first)
            } else {
                (first, second)
            };
            let loser = self.0[lost];
            if kept == lost || loser.rank == Rank::Fixed && loser.pointee != self.0[kept].pointee {
                return;
            }
            self.0[lost].parent = kept as u32;
            pair = self.0[kept].inner.zip(loser.inner);
            self.0[kept].inner = self.0[kept].inner.or(loser.inner);
        }
    }

    /// What is known of the pointers that this one points to.
    fn inner(&mut self, module: &Module, known: Known) -> Known {
        let pointee = match known {
            Known::Nothing => return Known::Nothing,
            Known::Pointee(pointee) => pointee,
            Known::Class(id) => {
                let root = self.root(id);
                if module.is_pointer(self.0[root].pointee) {
                    let inner =
                        self.0[root].inner.unwrap_or_else(|| self.add(Rank::Nothing, TypeId::I8));
                    self.0[root].inner = Some(inner);
                    return Known::Class(inner);
                }
                self.0[root].pointee
            }
        };
        match *module.ty(pointee) {
            Type::TypedPointer { pointee, .. } => Known::Pointee(pointee),
            _ => Known::Nothing,
        }
    }

    fn solution(&mut self, module: &Module, id: u32, depth: usize) -> TypeId {
        let root = self.root(id);
        let Class { pointee, inner, .. } = self.0[root];
        match (module.ty(pointee), inner) {
            (&Type::Pointer(space), Some(inner)) if depth < DEEPEST => {
                match self.solution(module, inner, depth + 1) {
                    TypeId::I8 => pointee,
                    inner => module.typed_pointer_type(inner, space),
                }
            }
            _ => pointee,
        }
    }
}

/// One function's pointers. Its classes are numbered from `first_class` in the module.
#[derive(Clone, Default)]
struct Pointers {
    values: LocalTable<Known>,
    result: Known,
    first_class: u32,
    /// What solving it apart gave. They are kept, as freeing them would hold up all threads.
    classes: Vec<Class>,
    passed: Vec<Passed>,
}

impl Pointers {
    fn in_module(&self, known: Known) -> Known {
        match known {
            Known::Class(id) => Known::Class(self.first_class + id),
            _ => known,
        }
    }
}

/// A pointer that passes between a caller and a parameter or, with `None`, the result.
#[derive(Clone, Copy)]
struct Passed {
    known: Known,
    callee: GlobalId,
    position: Option<u32>,
}

#[derive(Default)]
pub struct Pointees {
    functions: SideTable<GlobalId, Option<Box<Pointers>>>,
    solutions: Vec<TypeId>,
}

impl Pointees {
    pub fn infer(module: &Module, callees: &Callees) -> Result<Self> {
        let mut solved = module.map_bodies(
            || (),
            |(), id, body| Ok(Solver::new(module, callees, id).walk(body).finish()),
        )?;
        let is_import = |&id: &GlobalId| {
            module.is_declaration(id) && matches!(callees.get(id), Callee::Function)
        };
        solved.extend(
            module
                .globals()
                .into_iter()
                .filter(is_import)
                .map(|id| Solver::new(module, callees, id).finish()),
        );

        let (mut classes, mut passed) = (Classes::default(), Vec::new());
        let mut functions =
            SideTable::<GlobalId, Option<Box<Pointers>>>::with_len(module.global_count());
        for (function, mut pointers) in solved.into_iter().flatten() {
            let first = classes.0.len() as u32;
            pointers.first_class = first;
            let moved = |&class: &Class| Class {
                parent: first + class.parent,
                inner: class.inner.map(|id| first + id),
                ..class
            };
            classes.0.extend(pointers.classes.iter().map(moved));
            let moved = |&each: &Passed| Passed { known: pointers.in_module(each.known), ..each };
            passed.extend(pointers.passed.iter().map(moved));
            functions[function] = Some(pointers);
        }
        for Passed { known, callee, position } in passed {
            let Some(callee) = &functions[callee] else { continue };
            let formal = callee.in_module(
                position
                    .map_or(callee.result, |position| callee.values.get(Value::param(position))),
            );
            if classes.rank(known).min(classes.rank(formal)) <= Rank::Bytes {
                classes.join(formal, known);
            }
        }
        let solutions =
            (0..classes.0.len() as u32).map(|id| classes.solution(module, id, 0)).collect();
        Ok(Self { functions, solutions })
    }

    /// What a parameter or an instruction of a function points to; `i8` if it is no pointer.
    #[inline]
    pub fn of(&self, function: GlobalId, value: Value) -> TypeId {
        self.solve(function, |pointers| pointers.values.get(value))
    }

    pub fn of_result(&self, function: GlobalId) -> TypeId {
        self.solve(function, |pointers| pointers.result)
    }

    #[inline]
    fn solve(&self, function: GlobalId, pick: impl FnOnce(&Pointers) -> Known) -> TypeId {
        match self.functions[function].as_ref().map(|pointers| pointers.in_module(pick(pointers))) {
            Some(Known::Pointee(pointee)) => pointee,
            Some(Known::Class(id)) => self.solutions[id as usize],
            _ => TypeId::I8,
        }
    }

    /// A function's type with its pointers typed.
    pub fn function_type(&self, module: &Module, function: GlobalId) -> TypeId {
        let Some(signature) = module.signature_of(function) else { return TypeId::I8 };
        let typed = |ty: TypeId, pointee: TypeId| match *module.ty(ty) {
            Type::Pointer(space) if pointee != TypeId::I8 => {
                module.typed_pointer_type(pointee, space)
            }
            _ => ty,
        };
        let parameters = (0..)
            .zip(&signature.params)
            .map(|(position, &ty)| typed(ty, self.of(function, Value::param(position))));
        module.function_type(
            typed(signature.result, self.of_result(function)),
            &parameters.collect::<Vec<_>>(),
            signature.variadic,
        )
    }
}

/// What an `alloca` of constant size holds: an array, if it has a count.
pub fn allocated_type(module: &Module, body: &Body, inst: InstId) -> Option<TypeId> {
    let Op::Alloca { ty, .. } = body[inst].op else { return None };
    let count = module.as_bits(body.operands(inst)[0])?;
    Some(if count > 1 { module.array_type(ty, count) } else { ty })
}

struct Solver<'a> {
    module: &'a Module,
    callees: &'a Callees,
    function: GlobalId,
    classes: Classes,
    pointers: Pointers,
    passed: Vec<Passed>,
}

impl<'a> Solver<'a> {
    /// Starts from what the function's signature says.
    fn new(module: &'a Module, callees: &'a Callees, function: GlobalId) -> Self {
        let (classes, pointers) = Default::default();
        let mut solver = Self { module, callees, function, classes, pointers, passed: Vec::new() };
        let global = module.global(function);
        let (Some(signature), Some(details)) =
            (module.signature_of(function), global.as_function())
        else {
            return solver;
        };
        let hinted = global.type_hint.and_then(|hint| module.signature(hint));
        if module.is_pointer(signature.result) {
            solver.pointers.result = solver.class_hinted(hinted.map(|hinted| hinted.result));
        }
        let mut mangled = None;
        for (position, _) in
            signature.params.iter().enumerate().filter(|&(_, &ty)| module.is_pointer(ty))
        {
            let known =
                solver.class_hinted(hinted.and_then(|hinted| hinted.params.get(position).copied()));
            solver.pointers.values.set(Value::param(position as u32), known);
            if let Some(passed) =
                passed_type(module, module.attr_list(details.attributes).param(position))
            {
                solver.classes.suggest(known, Rank::Fixed, passed);
            }
            // Modules that are linked later must agree on the types, and the name is all they share.
            let mangled = mangled.get_or_insert_with(|| {
                mangling::parameters(module.global_name(function))
                    .filter(|list| list.len() == signature.params.len())
            });
            if let Some(pointee) =
                mangled.as_ref().and_then(|list| list[position].pointee_type(module))
            {
                solver.classes.suggest(known, Rank::Hint, pointee);
            }
        }
        solver
    }

    /// `None` for a function that has no pointers.
    fn finish(self) -> Option<(GlobalId, Box<Pointers>)> {
        let (classes, passed) = (self.classes.0, self.passed);
        let is_empty = classes.is_empty() && passed.is_empty() && self.pointers.values.is_empty();
        (!is_empty)
            .then(|| (self.function, Box::new(Pointers { classes, passed, ..self.pointers })))
    }

    fn class_hinted(&mut self, hint: Option<TypeId>) -> Known {
        Known::Class(match hint.map(|hint| self.module.ty(hint)) {
            Some(&Type::TypedPointer { pointee, .. }) if is_plain(self.module, pointee) => {
                self.classes.add(Rank::Hint, pointee)
            }
            _ => self.classes.add(Rank::Nothing, TypeId::I8),
        })
    }

    #[inline(always)]
    fn known(&self, value: Value) -> Known {
        if value.is_constant() {
            self.known_of_constant(value)
        } else {
            self.pointers.values.get(value)
        }
    }

    fn known_of_constant(&self, value: Value) -> Known {
        match value.kind() {
            ValueKind::Global(id) if self.module.global(id).as_variable().is_some() => {
                Known::Pointee(self.module.global(id).value_type)
            }
            ValueKind::Const(_) => {
                match self.module.as_expr(value).map(|expr| (expr.op, &*expr.operands)) {
                    Some((Op::Gep { source }, [_, indices @ ..])) => self
                        .module
                        .gep_pointee(source, indices)
                        .map_or(Known::Nothing, Known::Pointee),
                    Some((Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast), &[operand])) => {
                        self.known(operand)
                    }
                    _ => Known::Nothing,
                }
            }
            _ => Known::Nothing,
        }
    }

    fn walk(mut self, body: &Body) -> Self {
        body.fetch();
        let mut phis = Vec::new();
        for inst in body.insts() {
            let known = self.visit(body, inst);
            if self.module.is_pointer(body[inst].ty) {
                let known = match known {
                    Known::Nothing => self.class_hinted(body.type_hints.get(inst.into())),
                    _ => known,
                };
                self.pointers.values.set(inst.into(), known);
                phis.extend((body[inst].op == Op::Phi).then_some(inst));
            }
        }
        for phi in phis {
            for (value, _) in body.incoming(phi) {
                self.classes.join(self.known(phi.into()), self.known(value));
            }
        }
        self
    }

    /// Gathers an instruction's evidence, and returns what it tells of its own result.
    #[inline]
    fn visit(&mut self, body: &Body, inst: InstId) -> Known {
        let (module, ty) = (self.module, body[inst].ty);
        match (body[inst].op, body.operands(inst)) {
            (Op::Alloca { ty: content, .. }, _) => {
                match allocated_type(module, body, inst).unwrap_or(content) {
                    content if module.is_pointer(content) => {
                        Known::Class(self.classes.add(Rank::Fixed, content))
                    }
                    content => Known::Pointee(content),
                }
            }
            (Op::Load(_), &[pointer]) => self.access(pointer, ty),
            (Op::Store(_), &[value, pointer])
            | (Op::AtomicRmw(..), &[pointer, value])
            | (Op::CmpXchg { .. }, &[pointer, value, _]) => {
                let held = self.access(pointer, module.type_of(body, value));
                if let Known::Class(_) | Known::Pointee(_) = held {
                    self.classes.join(held, self.known(value));
                }
                Known::Nothing
            }
            (Op::Gep { source }, &[pointer, ref indices @ ..]) => {
                let base = self.known(pointer);
                self.classes.suggest(
                    base,
                    if source == TypeId::I8 { Rank::Bytes } else { Rank::Access },
                    source,
                );
                if module.is_pointer(source) {
                    base
                } else {
                    module.gep_pointee(source, indices).map_or(Known::Nothing, Known::Pointee)
                }
            }
            (Op::Cast(CastOp::AddrSpaceCast | CastOp::BitCast) | Op::Freeze, &[value]) => {
                self.known(value)
            }
            (Op::Select, &[_, then, otherwise]) if module.is_pointer(ty) => {
                let class = self.class_hinted(None);
                self.classes.join(class, self.known(then));
                self.classes.join(class, self.known(otherwise));
                class
            }
            (Op::Ret, &[value]) => {
                self.classes.join(self.pointers.result, self.known(value));
                Known::Nothing
            }
            (Op::Call(_), _) => self.call(body, inst),
            _ => Known::Nothing,
        }
    }

    /// Returns what is known of the value in memory, if that is a pointer.
    #[inline(always)]
    fn access(&mut self, pointer: Value, ty: TypeId) -> Known {
        let known = self.known(pointer);
        self.classes.suggest(known, Rank::Access, ty);
        if self.module.is_pointer(ty) {
            self.classes.inner(self.module, known)
        } else {
            Known::Nothing
        }
    }

    fn call(&mut self, body: &Body, inst: InstId) -> Known {
        let Some(callee) = self.module.callee(body, inst) else { return Known::Nothing };
        let arguments = self.module.call_arguments(body, inst);
        match self.callees.get(callee) {
            Callee::Intrinsic(_) => {}
            Callee::Builtin(builtin) => {
                for (&argument, pointee) in
                    arguments.iter().skip(builtin.returns_in_memory.into()).zip(&builtin.pointees)
                {
                    pointee.iter().for_each(|&pointee| {
                        self.classes.suggest(self.known(argument), Rank::Access, pointee)
                    });
                }
            }
            Callee::Function => {
                for (position, &argument) in (0..).zip(arguments) {
                    if let known @ (Known::Class(_) | Known::Pointee(_)) = self.known(argument) {
                        self.passed.push(Passed { known, callee, position: Some(position) });
                    }
                }
                if self.module.is_pointer(body[inst].ty) {
                    let known = self.class_hinted(None);
                    self.passed.push(Passed { known, callee, position: None });
                    return known;
                }
            }
        }
        Known::Nothing
    }
}

/// Whether a hinted pointee is sure to have a SPIR-V type, however the module was legalised.
fn is_plain(module: &Module, pointee: TypeId) -> bool {
    let lanes_fit = matches!(module.vector_len(pointee), None | Some(2..=4 | 8 | 16));
    lanes_fit
        && matches!(
            module.scalar_type(pointee),
            TypeId::I8
                | TypeId::I16
                | TypeId::I32
                | TypeId::I64
                | TypeId::HALF
                | TypeId::FLOAT
                | TypeId::DOUBLE
        )
}
