//! The storage classes and capabilities of shaders, where the grammar alone does not give them.

use spv_ir::{Error, Result, Type, TypeId};

use crate::lower::Lowering;
use crate::lower::emitter::Emitter;
use crate::lower::fragment::Fragment;
use crate::mapping::memory::{lower_space, space};
use crate::mapping::metadata::recorded_capabilities;
use crate::spirv::spec::{Capability, Dim, Op, StorageClass};

pub fn storage_class(space: u32) -> Result<StorageClass> {
    use space::{CODE, DEVICE_ONLY, GENERIC, GLOBAL, HOST_ONLY};
    let class = lower_space(space)
        .filter(|_| ![GLOBAL, GENERIC, DEVICE_ONLY, HOST_ONLY, CODE].contains(&space));
    class.ok_or_else(|| {
        Error::unsupported(format!("a shader has no storage class for address space {space}"))
            .with_help("reach memory through a buffer resource")
    })
}

impl Lowering<'_> {
    /// What a type needs, given what it would in a kernel. A shader that only stores narrow numbers
    /// has recorded a lesser capability for them.
    pub(in crate::lower) fn capability_of_type(&self, in_kernel: Capability) -> Option<Capability> {
        use Capability::*;
        let of_16 = [
            StorageBuffer16BitAccess,
            UniformAndStorageBuffer16BitAccess,
            StoragePushConstant16,
            StorageInputOutput16,
        ];
        let of_8 =
            [StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8];
        let (wanted, lesser) = match in_kernel {
            _ if !self.target.is_shader => return Some(in_kernel),
            Int8 => (Int8, &of_8[..]),
            Int16 => (Int16, &of_16[..]),
            Float16Buffer => (Float16, &of_16[..]),
            _ => return Some(in_kernel),
        };
        let is_lesser = |recorded| lesser.iter().any(|&each| each as u32 == recorded);
        (!recorded_capabilities(self.module).any(is_lesser)).then_some(wanted)
    }

    pub(in crate::lower) fn shader_image_needs(&self, image: &mut Fragment, parameters: &[u32]) {
        use Capability::*;
        let (false, &[dim, _, arrayed, multisampled, sampled, ..]) =
            (self.target.is_lifted, parameters)
        else {
            return;
        };
        let [for_sampling, for_storage] = match Dim::from_u32(dim) {
            Some(Dim::Dim1D) => [Sampled1D, Image1D],
            Some(Dim::DimBuffer) => [SampledBuffer, ImageBuffer],
            Some(Dim::DimRect) => [SampledRect, ImageRect],
            Some(Dim::DimSubpassData) => [InputAttachment; 2],
            Some(Dim::DimCube) if arrayed == 1 => [SampledCubeArray, ImageCubeArray],
            _ if multisampled == 1 => {
                [Shader, if arrayed == 1 { ImageMSArray } else { StorageImageMultisample }]
            }
            _ => [Shader; 2],
        };
        image.need(if sampled == STORAGE { for_storage } else { for_sampling });
    }
}

/// The `Sampled` operand of an image that is read and written without a sampler.
const STORAGE: u32 = 2;

impl Emitter<'_> {
    /// Any use of 8 or 16 bits but a load, a store and a change of width needs the full capability.
    pub fn need_for_narrow_numbers(&mut self, inst: spv_ir::InstId) {
        use spv_ir::CastOp::{FpExt, FpTrunc, SExt, Trunc, ZExt};
        use spv_ir::Op::{
            Binary, Cast, ExtractElement, FCmp, FNeg, ICmp, InsertElement, Select, ShuffleVector,
        };
        let computes = match self.body[inst].op {
            Cast(cast) => !matches!(cast, FpExt | FpTrunc | SExt | Trunc | ZExt),
            op => matches!(
                op,
                Binary(_)
                    | FNeg
                    | ICmp(_)
                    | FCmp(_)
                    | Select
                    | ExtractElement
                    | InsertElement
                    | ShuffleVector
            ),
        };
        let Some(&first) = self.body.operands(inst).first().filter(|_| computes) else { return };
        for ty in [self.body[inst].ty, self.type_of(first)] {
            match self.module.scalar_type(ty) {
                TypeId::I8 => self.out.need(Capability::Int8),
                TypeId::I16 => self.out.need(Capability::Int16),
                TypeId::HALF => self.out.need(Capability::Float16),
                _ => {}
            }
        }
    }

    /// Reading or writing an image that names no format is a device feature.
    pub fn need_for_image(&mut self, op: Op, image: TypeId) {
        let capability = match op {
            Op::ImageRead | Op::ImageSparseRead => Capability::StorageImageReadWithoutFormat,
            Op::ImageWrite => Capability::StorageImageWriteWithoutFormat,
            _ => return,
        };
        if let Type::Target(image) = self.module.ty(image)
            && let [dim, _, _, _, STORAGE, 0, ..] = *image.ints
            && dim != Dim::DimSubpassData as u32
            && !self.cx.target.is_lifted
        {
            self.out.need(capability);
        }
    }
}
