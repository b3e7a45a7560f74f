//! Reads and writes of typed buffers, which SPIR-V has as images.

use spv_ir::{BinaryOp, Builder, CastOp, Error, Module, Result, Type, TypeId, Value};

use super::access::{Accessor, Job, padding, reinterpret};
use super::offsets::Offset;
use super::shapes::{Shape, store_size};
use crate::legalize::expand::{BuildMore, nothing};
use crate::legalize::shader::bindings::content_of;
use crate::legalize::shader::target_name;
use crate::mapping::friendly::BuildFriendly;
use crate::spirv::spec::{Capability, ImageFormat, Op};

/// Vulkan's texels have no lanes of 16 bits.
fn widened(lane: TypeId) -> TypeId {
    match lane {
        TypeId::HALF => TypeId::FLOAT,
        TypeId::I16 => TypeId::I32,
        _ => lane,
    }
}

/// The type of the variable behind a handle that is no buffer's.
pub fn declared_image(module: &Module, handle: TypeId) -> Result<TypeId> {
    let Type::Target(target) = module.ty(handle) else { return Ok(handle) };
    match content_of(module, handle).map(widened) {
        None => Ok(handle),
        Some(lane @ (TypeId::FLOAT | TypeId::I32 | TypeId::I64)) => {
            Ok(module.target_type(&module.text(target.name), &[lane], &target.ints))
        }
        Some(_) => Err(Error::unsupported("Vulkan has no images with texels of this type")
            .with_help("use a structured buffer")),
    }
}

/// How many lanes a format has, at most.
fn channels(format: u32) -> u32 {
    use ImageFormat::*;
    match ImageFormat::from_u32(format) {
        Some(
            R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i | R32ui | R16ui | R8ui
            | R64i | R64ui,
        ) => 1,
        Some(
            Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i | Rg32ui
            | Rg16ui | Rg8ui,
        ) => 2,
        _ => 4,
    }
}

impl Accessor<'_> {
    /// The image or the sampler, as a value.
    pub fn handle(&mut self, b: &mut Builder) -> Result<Value> {
        let resource = self.root.resource.filter(|it| !it.is_buffer(b.module));
        let ty = declared_image(b.module, resource.ok_or_else(super::unresolved)?.handle)?;
        let pointer = self.roots.chain(b, self.root, self.slot, &[]);
        let handle = b.load(ty, pointer, None);
        Ok(self.roots.mark(b, self.root, self.slot, handle))
    }

    /// Does a job on some lanes of the texel in hand.
    pub fn texel(
        &mut self,
        b: &mut Builder,
        shape: &Shape,
        offset: &Offset,
        job: Job,
    ) -> Result<Value> {
        let module = b.module;
        let (ty, stored) = job.transfer(b).ok_or_else(|| {
            Error::unsupported("a texel can only be loaded and stored")
                .with_help("use a structured buffer")
        })?;
        let (lane, size) = (module.scalar_type(shape.ty), store_size(module, ty) as i64);
        let lane_size = store_size(module, lane) as i64;
        if offset.fixed().is_some_and(|start| start >= shape.size as i64) {
            return padding(b, job);
        }
        if module.is_aggregate(ty)
            || [size, offset.constant, offset.step()].iter().any(|it| it % lane_size != 0)
        {
            return self.split(b, shape, offset, job);
        }
        let (first, count) = (offset.count(b, lane_size), (size / lane_size) as u32);
        let position = |b: &mut Builder, at: u32| match module.as_bits(first) {
            Some(first) => module.const_i32(first as u32 + at),
            None => b.with_number(BinaryOp::Add, first, at.into()),
        };
        let part = if count == 1 { lane } else { module.vector_type(lane, count) };
        let Some(stored) = stored else {
            let texel = self.read_texel(b, shape.ty)?;
            if count == 4 {
                return Ok(reinterpret(b, texel, ty));
            }
            let lanes: Vec<Value> = (0..count)
                .map(|at| {
                    let at = position(b, at);
                    b.extract_element(texel, at)
                })
                .collect();
            let value = b.join_lanes(part, &lanes);
            return Ok(reinterpret(b, value, ty));
        };
        let (format, _) = self.format(module);
        let mut texel = reinterpret(b, stored, part);
        if count != 4 {
            let lanes = b.lanes(texel);
            texel = if count >= channels(format) {
                module.zero(shape.ty)
            } else {
                self.read_texel(b, shape.ty)?
            };
            for (at, value) in (0..).zip(lanes) {
                let at = position(b, at);
                texel = b.insert_element(texel, value, at);
            }
        }
        if format == ImageFormat::Unknown as u32 {
            self.roots.need(Capability::StorageImageWriteWithoutFormat);
        }
        let handle = self.handle(b)?;
        let is_signed = target_name(module, b.type_of(handle)) == Some(b"SignedImage");
        let wide = module.vector_type(widened(lane), 4);
        let texel = if lane == TypeId::HALF {
            b.cast(CastOp::FpExt, texel, wide)
        } else {
            b.resize(texel, wide, is_signed)
        };
        b.friendly(Op::ImageWrite, TypeId::VOID, &[handle, self.path[0], texel]);
        Ok(nothing(module))
    }

    /// The image's format, and whether it is sampled, and so cannot be written.
    fn format(&self, module: &Module) -> (u32, bool) {
        match self.root.resource.map(|resource| resource.numbers(module)) {
            Some(&[_, _, _, _, sampled, format, ..]) => (format, sampled == 1),
            _ => (ImageFormat::Unknown as u32, true),
        }
    }

    fn read_texel(&mut self, b: &mut Builder, ty: TypeId) -> Result<Value> {
        let (lane, (format, is_sampled)) = (b.module.scalar_type(ty), self.format(b.module));
        if !is_sampled && format == ImageFormat::Unknown as u32 {
            self.roots.need(Capability::StorageImageReadWithoutFormat);
        }
        let (op, handle) =
            (if is_sampled { Op::ImageFetch } else { Op::ImageRead }, self.handle(b)?);
        let texel = b.friendly(op, b.module.vector_type(widened(lane), 4), &[handle, self.path[0]]);
        Ok(b.cast(if lane == TypeId::HALF { CastOp::FpTrunc } else { CastOp::Trunc }, texel, ty))
    }
}
