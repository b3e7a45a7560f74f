//! Offsets and strides, by the scalar block layout, which is the loosest that a device can offer.

use smallvec::SmallVec;

use crate::spirv::Type;
use crate::spirv::spec::{Decoration, Op};
use crate::spirv::validate::decorations::Notes;
use crate::spirv::validate::shapes::{Numbers, is_array, parameter};
use crate::spirv::validate::{Validator, Verdict};

/// A matrix has a size only as a struct's member, so that of an array leaves its core out.
#[derive(Clone, Copy, Default)]
pub struct Layout<'m> {
    /// Zero if only the device knows it.
    pub align: u64,
    /// For an array, the offset of its last core. For a matrix, nothing.
    size: u64,
    /// For an array, the largest core that its strides have room for.
    room: Option<u64>,
    /// The first type within that is not laid out rightly, its member, and what is wrong.
    fault: Option<(Type<'m>, Option<u32>, &'static str)>,
}

fn is_aligned(offset: u64, align: u64) -> bool {
    align == 0 || offset.is_multiple_of(align)
}

const TOO_CLOSE: &str = "has an ArrayStride that is less than the size of an element";

impl<'m> Validator<'m> {
    fn layout(&self, ty: Type<'m>) -> Layout<'m> {
        match self.facts(ty) {
            Some(facts) => facts.layout,
            None => Layout { align: 8, size: 8, ..Layout::default() },
        }
    }

    pub(in crate::spirv::validate) fn layout_from_parts(&self, ty: Type<'m>) -> Layout<'m> {
        if let Some(Numbers { bits, lanes, .. }) = Numbers::of(ty) {
            let align = u64::from(bits / 8);
            Layout { align, size: align * u64::from(lanes), ..Layout::default() }
        } else if ty.is(Op::TypeStruct) {
            self.layout_of_struct(ty)
        } else if let Some(element) = ty.member(0) {
            if is_array(ty) {
                self.layout_of_array(ty, element)
            } else {
                Layout { size: 0, ..self.layout(element) }
            }
        } else if ty.storage_class().is_some() {
            self.layout(ty)
        } else {
            Layout::default()
        }
    }

    fn layout_of_array(&self, ty: Type<'m>, element: Type<'m>) -> Layout<'m> {
        let (inner, notes) = (self.layout(element), self.notes.of(*ty));
        if notes.has(Decoration::ArrayStrideIdEXT) {
            return Layout { fault: inner.fault, ..Layout::default() };
        }
        let (stride, before) =
            (notes.stride.into(), if is_array(element) { inner.size } else { 0 });
        let room = inner.room.unwrap_or(u64::MAX).min(u64::saturating_sub(stride, before));
        let own = if stride == 0 {
            Some("needs an ArrayStride that is not zero")
        } else if !is_aligned(stride, inner.align) {
            Some("has an ArrayStride that leaves its elements unaligned")
        } else {
            (room < self.layout(self.core_of(element)).size).then_some(TOO_CLOSE)
        };
        let later = parameter(ty, 1).unwrap_or(1).saturating_sub(1);
        Layout {
            align: inner.align,
            size: later.saturating_mul(stride).saturating_add(before),
            room: Some(room),
            fault: inner.fault.or(own.map(|fault| (ty, None, fault))),
        }
    }

    /// The size of a member, or what is wrong with it.
    fn size_of_member(&self, member: Type<'m>, notes: Notes) -> Result<u64, &'static str> {
        let (layout, core) = (self.layout(member), self.core_of(member));
        if !notes.has_any(&[Decoration::Offset, Decoration::OffsetIdEXT]) {
            return Err("needs an Offset");
        }
        if !is_aligned(notes.offset.into(), layout.align) {
            return Err("has an Offset that leaves it unaligned");
        }
        let mut size = self.layout(core).size;
        if let (Op::TypeMatrix, &[_, columns], Some(column)) =
            (core.op().unwrap_or(Op::Nop), core.arguments(), core.member(0).and_then(Numbers::of))
        {
            let (lines, len) = match notes.has(Decoration::RowMajor) {
                true => (column.lanes, columns),
                false => (columns, column.lanes),
            };
            let (stride, line) = (u64::from(notes.stride), u64::from(len) * layout.align);
            if !notes.has_any(&[Decoration::RowMajor, Decoration::ColMajor]) {
                return Err("needs RowMajor or ColMajor");
            }
            if stride < line || !is_aligned(stride, layout.align) {
                return Err(
                    "needs a MatrixStride that is aligned, and has room for a row or a column",
                );
            }
            // Only the last row may leave its padding to what follows.
            let last = if notes.has(Decoration::RowMajor) { line } else { stride };
            size = u64::from(lines.saturating_sub(1)) * stride + last;
        }
        match layout.room {
            Some(room) if room < size => Err(TOO_CLOSE),
            Some(_) => Ok(layout.size.saturating_add(size)),
            None => Ok(size),
        }
    }

    fn layout_of_struct(&self, ty: Type<'m>) -> Layout<'m> {
        let mut whole = Layout::default();
        let mut spans = SmallVec::<(u64, u32, u64), 16>::new();
        for (at, (member, notes)) in (0..).zip(self.members(ty)) {
            let (inner, size) = (self.layout(member), self.size_of_member(member, notes));
            whole.align = whole.align.max(inner.align);
            whole.fault = whole.fault.or(inner.fault).or(size.err().map(|it| (ty, Some(at), it)));
            if notes.has(Decoration::Offset) {
                let is_open = member.is(Op::TypeRuntimeArray);
                spans.push((
                    notes.offset.into(),
                    at,
                    if is_open { u64::MAX } else { size.unwrap_or(0) },
                ));
            }
        }
        spans.sort_unstable();
        for (offset, at, size) in spans {
            let overlap = (ty, Some(at), "has an Offset within another member");
            whole.fault = whole.fault.or((offset < whole.size).then_some(overlap));
            whole.size = offset.saturating_add(size);
        }
        whole
    }

    pub(super) fn require_layout(&self, ty: Type<'m>) -> Verdict {
        let Some((part, member, fault)) = self.layout(ty).fault else { return Ok(()) };
        let member = member.map_or(String::new(), |at| format!("member {at} of "));
        Err(format!("is in a buffer, where {member}`{}` {fault}", *part).into())
    }
}
