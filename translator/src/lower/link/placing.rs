//! Numbers each id at its first use, after placing all that its declaration uses.

use std::ops::Range;

use smallvec::SmallVec;
use spv_ir::{Error, Origin, Result};

use super::sections::Section;
use super::{Linker, Slot};
use crate::lower::code::{Code, instructions};
use crate::lower::fragment::{Fragment, Ref, RefKind, words};
use crate::spirv::spec::Op;
use crate::spirv::{Id, Need, limits};

impl<'a> Linker<'a> {
    pub(super) fn take_ids(&mut self, count: u32) -> Id {
        let first = self.bound;
        self.bound = first.saturating_add(count).min(limits::ID_BOUND + 1);
        first
    }

    #[inline]
    fn slot(&mut self, id: Ref) -> Option<&mut Slot> {
        match id.kind() {
            RefKind::Local(_) | RefKind::Debug(_) => None,
            RefKind::Decl(decl) => Some(&mut self.decls[decl]),
            RefKind::Global(global) => Some(&mut self.globals[global]),
        }
    }

    pub(super) fn fragment_of(&self, id: Ref) -> Result<&'a Fragment> {
        let missing = || Error::unsupported("an alias or an ifunc has no SPIR-V form");
        match id.kind() {
            RefKind::Decl(decl) => Ok(&self.cx.decls[decl]),
            RefKind::Global(global) => {
                match self.variables.get().and_then(|all| all.get(&global)) {
                    Some(variable) => variable.as_ref().map_err(Error::clone),
                    None => Err(self.cx.module.blame_global(missing(), global)),
                }
            }
            RefKind::Local(_) | RefKind::Debug(_) => Err(missing()),
        }
    }

    /// Places a declaration, and completes the pointers that it declares ahead.
    pub(super) fn resolve(&mut self, root: Ref) -> Result<()> {
        let is_nested = std::mem::replace(&mut self.is_resolving, true);
        self.place_after_parts(root)?;
        while let Some(pointer) = self.forward_pointers.pop_if(|_| !is_nested) {
            let (class, pointee) = self.cx.target_of(pointer)?;
            let mut rest = Fragment::new(Origin::UNKNOWN);
            rest.push(Op::TypePointer, &words![pointer, class, pointee]);
            self.place(&rest)?;
        }
        self.is_resolving = is_nested;
        Ok(())
    }

    fn place_after_parts(&mut self, root: Ref) -> Result<()> {
        // Each entry is a declaration and the word from which its code is still to be read.
        let mut open = SmallVec::<(Ref, usize), 8>::from([(root, 0)]);
        while let Some((id, from)) = open.pop() {
            let Some(slot) = self.slot(id).filter(|slot| slot.id == 0) else { continue };
            slot.is_open = true;
            let fragment = self.fragment_of(id)?;
            let unplaced = fragment
                .code
                .ids_from(from)
                .find(|&(_, used)| self.slot(used).is_some_and(|slot| slot.id == 0));
            // What a decoration names must come first too, unless that leads back here.
            let unplaced = unplaced.or_else(|| {
                let mut named = fragment.notes.ids_from(0).map(|(_, used)| used);
                let used = named.find(|&used| {
                    self.slot(used).is_some_and(|slot| slot.id == 0 && !slot.is_open)
                });
                Some((fragment.code.words.len(), used?))
            });
            let Some((at, used)) = unplaced else {
                self.place_declaration(id, fragment)?;
                continue;
            };
            if self.slot(used).is_some_and(|slot| slot.is_open) {
                let error = Error::unsupported(
                    "an initialiser leads back to its own variable, which SPIR-V cannot express",
                )
                .with_help("fill in that pointer at run time");
                return Err(self.blamed(error, Origin::UNKNOWN, self.holder));
            }
            open.extend([(id, at), (used, 0)]);
        }
        Ok(())
    }

    fn place_declaration(&mut self, id: Ref, fragment: &Fragment) -> Result<()> {
        let mut traced = Vec::new();
        if self.has_kernels {
            let used = fragment.code.ids_from(0).map(|(_, used)| used);
            traced.extend(used.filter(|&used| self.slot(used).is_some_and(|slot| slot.is_traced)));
        }
        let is_traced =
            !traced.is_empty() || self.has_kernels && fragment.storage_class().is_some();
        let placed = Slot { id: self.bound, is_traced, ..Slot::default() };
        self.slot(id).into_iter().for_each(|slot| *slot = placed);
        if fragment.first_op() == Some(Op::TypeForwardPointer) {
            self.forward_pointers.push(id);
        }
        if !traced.is_empty() {
            self.uses.insert(id, traced);
        }
        self.place(fragment)
    }

    /// Sends each instruction of a fragment to its section.
    pub(super) fn place(&mut self, fragment: &Fragment) -> Result<()> {
        let base = self.admit(fragment)?;
        self.route(&fragment.code, base)?;
        if fragment.notes.words.is_empty() { Ok(()) } else { self.route(&fragment.notes, base) }
    }

    /// Takes note of what a fragment needs, and returns the number of its first local id.
    pub(super) fn admit(&mut self, fragment: &Fragment) -> Result<Id> {
        if let Some((op, origin)) = fragment.too_long {
            return Err(self.blamed(limits::too_long(op), origin, self.holder));
        }
        self.note_needs(&fragment.needs);
        Ok(self.take_ids(fragment.locals))
    }

    pub(super) fn note_needs(&mut self, needs: &[(Need, Origin)]) {
        for &(need, origin) in needs {
            if self.blame.try_insert(need, (origin, self.holder)).is_ok() {
                self.needs.push(need);
            }
        }
    }

    fn route(&mut self, code: &Code, base: Id) -> Result<()> {
        let mut words = SmallVec::<[u8; 4], 64>::new();
        let (mut start, mut ids) = (0, code.ids.from(0).peekable());
        for (op, symbolic) in instructions(&code.words) {
            words.clear();
            words.extend_from_slice_copy(symbolic);
            while let Some(at) = ids.next_if(|&at| at < start + words.len()) {
                words[at - start] = self.number(code.word(at), base, None)?.to_le_bytes();
            }
            self.sections[Section::of(op) as usize].extend_from_slice(&words);
            start += words.len();
        }
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self, bits: u32, base: Id, user: Option<Ref>) -> Result<Id> {
        let Some(id) = Ref::from_bits(bits) else { return Ok(0) };
        let slot = match id.kind() {
            RefKind::Local(number) => return Ok(base.wrapping_add(number)),
            RefKind::Debug(number) => return Ok(self.debug_base + number),
            RefKind::Decl(decl) => self.decls[decl],
            RefKind::Global(global) => self.globals[global],
        };
        if slot.id != 0 && (!slot.is_traced || slot.last_user == user) {
            Ok(slot.id)
        } else {
            self.first_use(id, user)
        }
    }

    /// The number of an id that is new to the module, or that must be traced to a new user.
    fn first_use(&mut self, id: Ref, user: Option<Ref>) -> Result<Id> {
        self.resolve(id)?;
        let Some(slot) = self.slot(id) else { return Ok(0) };
        let (number, is_traced) = (slot.id, slot.is_traced);
        if let Some(user) = user
            .filter(|&user| is_traced && slot.last_user.replace(user) != Some(user) && user != id)
        {
            self.uses.entry(user).or_default().push(id);
        }
        Ok(number)
    }

    /// Numbers the ids among some words, in place. `base` is the number of local zero.
    pub(super) fn overwrite(
        &mut self,
        code: &mut Code,
        part: Range<usize>,
        base: Id,
        user: Option<Ref>,
    ) -> Result<()> {
        self.numbers[..2].copy_from_slice(&[base, self.debug_base]);
        let mut start = part.start;
        while let Some((at, id)) = overwrite_known(code, start..part.end, &self.numbers) {
            code.words[at] = self.learn(id, user)?.to_le_bytes();
            start = at + 1;
        }
        Ok(())
    }

    fn learn(&mut self, id: Ref, user: Option<Ref>) -> Result<Id> {
        let number = self.number(id.bits(), self.numbers[0], user)?;
        if self.slot(id).is_some_and(|slot| !slot.is_traced) {
            let (place, _) = id.slot();
            self.numbers.resize(self.numbers.len().max(place + 1), 0);
            self.numbers[place] = number;
        }
        Ok(number)
    }
}

/// Stops at the first id whose number is not in the table.
#[inline(never)]
fn overwrite_known(code: &mut Code, part: Range<usize>, numbers: &[Id]) -> Option<(usize, Ref)> {
    let words = &mut code.words[..part.end];
    for at in code.ids.from(part.start) {
        let word = words.get_mut(at)?;
        let id = Ref::from_bits(u32::from_le_bytes(*word))?;
        let (place, count) = id.slot();
        match numbers.get(place).map_or(0, |number| number.wrapping_add(count)) {
            0 => return Some((at, id)),
            number => *word = number.to_le_bytes(),
        }
    }
    None
}
