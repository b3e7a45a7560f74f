//! The names and decorations of each id, with decoration groups resolved.

use std::ops::Range;

use super::spec::{self, Op};
use super::{EntryId, Id, Module, split_string};

/// One decoration of an id or of a struct's member, whether given directly or through a group.
#[derive(Clone, Copy, Debug)]
pub struct Decoration<'m> {
    pub target: Id,
    pub member: Option<u32>,
    /// A value of [`spec::Decoration`], unless it is unknown.
    pub kind: u32,
    pub operands: &'m [u32],
    /// The `OpDecorate` or the like that says it.
    pub entry: EntryId,
    /// The `OpDecorationGroup` through which it applies.
    pub group: Option<Id>,
}

impl Decoration<'_> {
    pub fn is(&self, kind: spec::Decoration) -> bool {
        self.kind == kind as u32
    }
}

/// An index of a module as it was when this was made.
pub struct Annotations<'m> {
    module: &'m Module,
    /// By target, and then in the module's order.
    decorations: Vec<Decoration<'m>>,
    /// For each id, one more than the place of its first decoration. Most ids have none.
    first_decoration: Vec<u32>,
    names: Vec<Option<EntryId>>,
    member_names: Vec<((Id, u32), EntryId)>,
}

impl<'m> Annotations<'m> {
    pub fn of(module: &'m Module) -> Self {
        let bound = module.header.bound as usize;
        let mut names = vec![None; bound];
        let (mut decorations, mut member_names, mut group_uses) =
            (Vec::new(), Vec::new(), Vec::new());
        for entry in module.top_level() {
            let direct = |target, member, kind, operands| Decoration {
                target,
                member,
                kind,
                operands,
                entry: entry.id(),
                group: None,
            };
            match (entry.op(), entry.arguments()) {
                (Some(Op::Name), &[target, ..]) if (target as usize) < bound => {
                    names[target as usize] = Some(entry.id());
                }
                (Some(Op::MemberName), &[target, member, ..]) => {
                    member_names.push(((target, member), entry.id()))
                }
                (
                    Some(Op::Decorate | Op::DecorateId | Op::DecorateString),
                    [target, kind, operands @ ..],
                ) => {
                    decorations.push(direct(*target, None, *kind, operands));
                }
                (
                    Some(Op::MemberDecorate | Op::MemberDecorateString | Op::MemberDecorateIdEXT),
                    [target, member, kind, operands @ ..],
                ) => {
                    decorations.push(direct(*target, Some(*member), *kind, operands));
                }
                (Some(Op::GroupDecorate), [group, targets @ ..]) => {
                    group_uses.extend(targets.iter().map(|&target| (*group, target, None)));
                }
                (Some(Op::GroupMemberDecorate), [group, pairs @ ..]) => {
                    group_uses.extend(
                        pairs.as_chunks().0.iter().map(|&[ty, member]| (*group, ty, Some(member))),
                    );
                }
                _ => {}
            }
        }
        // Producers write long runs in order, which this sort takes as they are.
        decorations.sort_by_key(|decoration| decoration.target);
        let mut through_groups = Vec::new();
        for (group, target, member) in group_uses {
            let shared = &decorations[run_of(&decorations, group)];
            through_groups.extend(shared.iter().map(|&each| Decoration {
                target,
                member,
                group: Some(group),
                ..each
            }));
        }
        if !through_groups.is_empty() {
            decorations.append(&mut through_groups);
            decorations.sort_by_key(|decoration| decoration.target);
        }
        member_names.sort_by_key(|&(key, _)| key);

        let mut first_decoration = vec![0; bound];
        for (place, decoration) in decorations.iter().enumerate().rev() {
            if let Some(first) = first_decoration.get_mut(decoration.target as usize) {
                *first = place as u32 + 1;
            }
        }
        Self { module, decorations, first_decoration, names, member_names }
    }

    /// By target.
    pub fn all(&self) -> &[Decoration<'m>] {
        &self.decorations
    }

    /// Those of the id and of its members.
    #[inline]
    pub fn decorations(&self, target: Id) -> &[Decoration<'m>] {
        let Some(&first @ 1..) = self.first_decoration.get(target as usize) else { return &[] };
        let rest = &self.decorations[first as usize - 1..];
        &rest[..rest.iter().take_while(|decoration| decoration.target == target).count()]
    }

    /// The operands of the id's first decoration of this kind.
    #[inline]
    pub fn find(&self, target: Id, kind: spec::Decoration) -> Option<&'m [u32]> {
        let mut all = self.decorations(target).iter();
        all.find(|decoration| decoration.is(kind) && decoration.member.is_none())
            .map(|found| found.operands)
    }

    #[inline]
    pub fn name(&self, target: Id) -> Option<Vec<u8>> {
        let entry = self.module.entry((*self.names.get(target as usize)?)?);
        Some(split_string(&entry.arguments()[1..])?.0)
    }

    pub fn member_name(&self, target: Id, member: u32) -> Option<Vec<u8>> {
        let place =
            self.member_names.binary_search_by_key(&(target, member), |&(key, _)| key).ok()?;
        Some(split_string(&self.module.entry(self.member_names[place].1).arguments()[2..])?.0)
    }
}

fn run_of(sorted: &[Decoration], target: Id) -> Range<usize> {
    sorted.partition_point(|each| each.target < target)
        ..sorted.partition_point(|each| each.target <= target)
}
