//! Images, and the coordinates, texels and further operands that each kind of them takes.

use super::shapes::Shape::{self, *};
use super::shapes::*;
use super::{Validator, Verdict, require};
use crate::spirv::Type;
use crate::spirv::grammar::{Class, OperandKind, find_enumerant};
use crate::spirv::spec::{Capability, Decoration, Dim, ImageOperands as Extra, Op, StorageClass};

/// The values of an image's `Sampled` operand.
pub const FOR_SAMPLING: u32 = 1;
pub const FOR_STORAGE: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub struct Image<'m> {
    pub texel: Type<'m>,
    pub dim: Dim,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub purpose: u32,
    pub format: u32,
}

impl<'m> Image<'m> {
    /// Of an image, with a sampler or without.
    pub fn of(ty: Type<'m>) -> Option<Self> {
        let module = ty.module();
        let ty =
            if ty.is(Op::TypeSampledImage) { module.ty(*ty.arguments().first()?)? } else { ty };
        let &[texel, dim, _, arrayed, multisampled, purpose, format, ..] = ty.arguments() else {
            return None;
        };
        Some(Self {
            texel: module.ty(texel).filter(|_| ty.is(Op::TypeImage))?,
            dim: Dim::from_u32(dim)?,
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            purpose,
            format,
        })
    }

    /// How many coordinates name a point in one layer.
    fn axes(self) -> u32 {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D | Dim::DimCube => 3,
            _ => 2,
        }
    }

    /// How many name a texel. A cube's faces are among its layers.
    fn texel_axes(self) -> u32 {
        self.axes() + u32::from(self.is_arrayed && self.dim != Dim::DimCube)
    }

    fn has_levels(self) -> bool {
        matches!(self.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimCube)
    }

    /// What reading or writing it without a sampler needs.
    fn storage_capability(self) -> Option<Capability> {
        Some(match self.dim {
            _ if self.purpose != FOR_STORAGE => return None,
            Dim::Dim1D => Capability::Image1D,
            Dim::DimRect => Capability::ImageRect,
            Dim::DimBuffer => Capability::ImageBuffer,
            Dim::DimCube if self.is_arrayed => Capability::ImageCubeArray,
            _ if self.is_arrayed && self.is_multisampled => Capability::ImageMSArray,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Sampling at the level that derivatives give.
    Implicit,
    Explicit,
    Gather,
    Fetch,
    Read,
    Write,
}

/// How an instruction reaches texels, whether it compares depths, and whether it projects.
pub fn access_of(op: Op) -> Option<(Access, bool, bool)> {
    use {Access::*, Op::*};
    Some(match op {
        ImageSampleImplicitLod | ImageSparseSampleImplicitLod => (Implicit, false, false),
        ImageSampleExplicitLod | ImageSparseSampleExplicitLod => (Explicit, false, false),
        ImageSampleDrefImplicitLod | ImageSparseSampleDrefImplicitLod => (Implicit, true, false),
        ImageSampleDrefExplicitLod | ImageSparseSampleDrefExplicitLod => (Explicit, true, false),
        ImageSampleProjImplicitLod => (Implicit, false, true),
        ImageSampleProjExplicitLod => (Explicit, false, true),
        ImageSampleProjDrefImplicitLod => (Implicit, true, true),
        ImageSampleProjDrefExplicitLod => (Explicit, true, true),
        ImageGather | ImageSparseGather => (Gather, false, false),
        ImageDrefGather | ImageSparseDrefGather => (Gather, true, false),
        ImageFetch | ImageSparseFetch => (Fetch, false, false),
        ImageRead | ImageSparseRead => (Read, false, false),
        ImageWrite => (Write, false, false),
        _ => return None,
    })
}

const UNFIT: &str = "cannot be used on this kind of image";

fn image_at(call: Call, place: usize, op: Op) -> Result<Image, std::borrow::Cow<'static, str>> {
    call.require(place, Is(op))?;
    let is_near =
        |it: crate::spirv::Value| !it.is(Op::SampledImage) || it.parent() == call.entry.parent();
    require(call.value(place).is_some_and(is_near), "takes a sampled image from another block")?;
    call.ty(place).and_then(Image::of).ok_or(UNFIT.into())
}

fn require_coordinates(call: Call, kinds: Kinds, count: u32) -> Verdict {
    call.require(2, Of(kinds, 0, 0))?;
    match call.numbers(2) {
        Some(given) if given.lanes < count => Err(format!("needs {count} coordinates").into()),
        _ => Ok(()),
    }
}

impl<'m> Validator<'m> {
    #[inline]
    pub(super) fn check_image_use(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        match call.info.op {
            FunctionCall | Phi | Select | Store | ReturnValue if self.checks_operands => {
                let count = if call.info.op == Store { 2 } else { call.operands.len() };
                let is_fresh = |place| call.value(place).is_some_and(|it| it.is(SampledImage));
                // A shader that awaits inlining does this.
                let is_excused = self.is_shader && !self.is_for_vulkan;
                require(is_excused || !(1..=count).any(is_fresh), "passes a sampled image on")
            }
            ImageSampleWeightedQCOM => self.check_source(call, 3, Decoration::WeightTextureQCOM),
            ImageBlockMatchSSDQCOM
            | ImageBlockMatchSADQCOM
            | ImageBlockMatchWindowSSDQCOM
            | ImageBlockMatchWindowSADQCOM
            | ImageBlockMatchGatherSSDQCOM
            | ImageBlockMatchGatherSADQCOM => [1, 3].into_iter().try_for_each(|place| {
                self.check_source(call, place, Decoration::BlockMatchTextureQCOM)
            }),
            op if call.info.class == Class::Image || op == ImageTexelPointer => match access_of(op)
            {
                Some(access) => self.check_texel_access(call, access),
                None => self.check_image_query(call),
            },
            _ => Ok(()),
        }
    }

    pub(super) fn check_image_type(&self, image: Image) -> Verdict {
        let dim = find_enumerant(OperandKind::Dim, image.dim as u32);
        self.require_any_capability(dim.map_or(&[], |it| it.capabilities))?;
        if image.texel.is(Op::TypeInt) && image.texel.width() == Some(64) {
            self.require_capability(Capability::Int64ImageEXT)?;
        }
        if matches!(image.dim, Dim::DimSubpassData | Dim::DimTileImageDataEXT) {
            let is_plain = (image.purpose, image.format) == (FOR_STORAGE, 0);
            require(is_plain, "is an attachment, which can have no sampler and no format")
        } else if image.is_multisampled && image.purpose == FOR_STORAGE {
            self.require_capability(Capability::StorageImageMultisample)
        } else {
            Ok(())
        }
    }

    /// The variable that the image at a place was loaded from must have the decoration.
    fn check_source(&self, call: Call<'m>, place: usize, decoration: Decoration) -> Verdict {
        match call.variable_behind(place) {
            Some(it) if self.notes.of(*it).has(decoration) => Ok(()),
            _ => Err(format!("needs an image that has {decoration:?} as operand {place}").into()),
        }
    }

    fn check_image_query(&self, call: Call<'m>) -> Verdict {
        use Op::*;
        let is_for_sampling =
            |image: self::Image| !self.is_for_vulkan || image.purpose == FOR_SAMPLING;
        let size = |image: self::Image| {
            let axes = if image.dim == Dim::DimCube { 2 } else { image.axes() };
            call.require(0, Of(INT, 0, axes + u32::from(image.is_arrayed)))
        };
        let fits = match call.info.op {
            SampledImage => {
                call.require(2, Is(TypeSampler))?;
                image_at(call, 1, TypeImage)? == image_at(call, 0, TypeSampledImage)?
            }
            Image => {
                image_at(call, 1, TypeSampledImage)?;
                call.ty(1).and_then(|it| it.arguments().first().copied())
                    == call.entry.result_type()
            }
            ImageQuerySizeLod => {
                let image = image_at(call, 1, TypeImage)?;
                size(image)?;
                call.require(2, I32)?;
                image.has_levels() && !image.is_multisampled && is_for_sampling(image)
            }
            ImageQuerySize => {
                let image = image_at(call, 1, TypeImage)?;
                size(image)?;
                matches!(image.dim, Dim::DimBuffer | Dim::DimRect)
                    || image.has_levels()
                        && (image.is_multisampled || image.purpose != FOR_SAMPLING)
            }
            ImageQueryLod => {
                let image = image_at(call, 1, TypeSampledImage)?;
                call.require(0, Of(FLOAT, 0, 2))?;
                require_coordinates(call, self.sampling_kinds(), image.axes())?;
                image.has_levels() && !image.is_multisampled
            }
            ImageQueryLevels => {
                let image = image_at(call, 1, TypeImage)?;
                call.require(0, AN_INT)?;
                image.has_levels() && is_for_sampling(image)
            }
            ImageQuerySamples => {
                let image = image_at(call, 1, TypeImage)?;
                call.require(0, AN_INT)?;
                image.dim == Dim::Dim2D && image.is_multisampled
            }
            ImageTexelPointer => {
                call.require(1, Pointer(&Is(TypeImage)))?;
                let image = call.ty(1).and_then(Type::pointee).and_then(self::Image::of);
                let image = image.ok_or(UNFIT)?;
                call.require_all(&[Pointer(&Free), Free, Of(INT, 32, image.texel_axes()), AN_INT])?;
                let pointee = call.ty(0).and_then(Type::pointee);
                call.class(0) == Some(StorageClass::Image)
                    && pointee.is_none_or(|it| it == image.texel || it.is(TypeVector))
                    && (image.is_multisampled || call.number(3) == Some(0))
                    && image.dim != Dim::DimSubpassData
                    && (!self.is_for_vulkan || self.has_atomic_format(image))
            }
            _ => true,
        };
        require(fits, UNFIT)
    }

    fn has_atomic_format(&self, image: Image) -> bool {
        use crate::spirv::spec::ImageFormat::{self, *};
        matches!(ImageFormat::from_u32(image.format), Some(R32f | R32i | R32ui | R64i | R64ui))
            || self.has(Capability::AtomicFloat16VectorNV)
    }

    fn sampling_kinds(&self) -> Kinds {
        if self.is_shader { FLOAT } else { FLOAT | INT }
    }

    fn check_texel_access(
        &self,
        call: Call<'m>,
        (access, compares, projects): (Access, bool, bool),
    ) -> Verdict {
        use Access::*;
        let has_sampler = matches!(access, Implicit | Explicit | Gather);
        let image =
            image_at(call, 1, if has_sampler { Op::TypeSampledImage } else { Op::TypeImage })?;
        let is_sparse = call.info.name().starts_with("ImageSparse");
        let fits = match access {
            Gather => matches!(image.dim, Dim::Dim2D | Dim::DimCube | Dim::DimRect),
            Implicit | Explicit if projects => image.dim != Dim::DimCube && !image.is_arrayed,
            Implicit | Explicit => true,
            Fetch => image.dim != Dim::DimCube && image.purpose == FOR_SAMPLING,
            Read | Write => {
                image.storage_capability().map_or(Ok(()), |it| self.require_capability(it))?;
                let is_attachment = image.dim == Dim::DimSubpassData;
                if self.is_for_vulkan && image.format == 0 && !is_attachment {
                    self.require_capability(match access {
                        Read => Capability::StorageImageReadWithoutFormat,
                        _ => Capability::StorageImageWriteWithoutFormat,
                    })?;
                }
                image.purpose != FOR_SAMPLING && !(is_attachment && (access == Write || is_sparse))
            }
        };
        let lacks_depth = compares && self.is_for_vulkan && image.dim == Dim::Dim3D;
        require(fits && !lacks_depth && !(has_sampler && image.is_multisampled), UNFIT)?;

        let texel = if is_sparse {
            call.require(0, Pair(&AN_INT, &Free))?;
            call.ty(0).and_then(|it| it.member(1))
        } else {
            call.ty(if access == Write { 3 } else { 0 })
        };
        let lanes = match access {
            Implicit | Explicit if compares => 1,
            Read if !self.is_for_vulkan => 0,
            Write => 0,
            _ => 4,
        };
        let texel = texel.filter(|&it| Of(NUMBER, 0, lanes).fits(it)).and_then(Numbers::of);
        let Some(texel) = texel
            .filter(|it| it.element == image.texel || image.texel.is(Op::TypeVoid) && !compares)
        else {
            let shape = Of(NUMBER, 0, lanes);
            return Err(
                format!("needs a texel that is {shape}, of its image's sampled type").into()
            );
        };

        if has_sampler {
            let count = image.axes() + u32::from(image.is_arrayed) + u32::from(projects);
            require_coordinates(call, self.sampling_kinds(), count)?;
        } else {
            require_coordinates(
                call,
                if access == Read { NUMBER } else { INT },
                image.texel_axes(),
            )?;
        }
        if image.dim == Dim::DimSubpassData {
            let is_origin = call.value(2).is_some_and(|it| {
                it.is(Op::ConstantNull)
                    || it.is(Op::ConstantComposite)
                        && it.arguments().iter().all(|&it| self.number(it) == Some(0))
            });
            require(is_origin, "reads an attachment, and needs constant coordinates of zero")?;
        }
        if compares {
            call.require(3, F32)?;
        } else if access == Gather {
            call.require(3, if self.is_for_vulkan { Fixed(&I32) } else { I32 })?;
        }
        let mask = 3 + usize::from(compares || matches!(access, Gather | Write));
        self.check_extras(call, access, image, texel, mask)
    }

    /// The image operands, whose mask is at `place`.
    fn check_extras(
        &self,
        call: Call<'m>,
        access: Access,
        image: Image,
        texel: Numbers,
        mut place: usize,
    ) -> Verdict {
        use Access::*;
        const OFFSETS: Extra = Extra::CONST_OFFSET
            .union(Extra::OFFSET)
            .union(Extra::CONST_OFFSETS)
            .union(Extra::OFFSETS);
        let extras = Extra::from_bits_retain(call.operands.get(place - 1).copied().unwrap_or(0));
        let count = |of: Extra| (extras & of).bits().count_ones();
        require(
            count(OFFSETS) <= 1
                && count(Extra::SIGN_EXTEND | Extra::ZERO_EXTEND) <= 1
                && (access != Explicit || count(Extra::LOD | Extra::GRAD) == 1)
                && extras.contains(Extra::SAMPLE) == image.is_multisampled,
            "lacks an image operand that it needs, or has one too many",
        )?;
        if self.is_for_vulkan && image.format != 0 {
            let read_as = [(Extra::SIGN_EXTEND, SIGNED), (Extra::ZERO_EXTEND, UNSIGNED)]
                .into_iter()
                .find(|row| extras.contains(row.0));
            require(
                read_as.map_or(texel.kind, |row| row.1)
                    == super::vulkan::texel_of_format(image.format).0,
                "takes its texels with another sign than their format has",
            )?;
        }
        let has_levels = image.has_levels() && !image.is_multisampled;
        let gathers_levels = access == Gather && self.has(Capability::ImageGatherBiasLodAMD);
        let (offset, is_flat) = (Of(INT, 32, image.axes()), image.dim != Dim::DimCube);
        let is_shared = extras.contains(Extra::NON_PRIVATE_TEXEL);
        for extra in extras.iter() {
            let (is_allowed, shapes): (bool, &[Shape]) = match extra {
                Extra::BIAS => (has_levels && (access == Implicit || gathers_levels), &[F32]),
                Extra::LOD => match access {
                    Explicit => (has_levels, &[F32]),
                    Implicit | Gather => (has_levels && gathers_levels, &[F32]),
                    Fetch => (has_levels, &[I32]),
                    Read | Write => {
                        let is_able = !self.is_shader || self.has(Capability::ImageReadWriteLodAMD);
                        (has_levels && is_able, &[I32])
                    }
                },
                Extra::GRAD => (access == Explicit, &[Of(FLOAT, 32, image.axes()); 2]),
                Extra::CONST_OFFSET => {
                    call.require(place + 1, Fixed(&Of(INT, 32, 0)))?;
                    (is_flat, &[offset])
                }
                Extra::OFFSET => (is_flat, &[offset]),
                Extra::CONST_OFFSETS => {
                    (is_flat && access == Gather, &[Fixed(&Array(4, &Of(INT, 32, 2)))])
                }
                Extra::OFFSETS => (is_flat && access == Gather, &[Array(4, &Of(INT, 32, 2))]),
                Extra::SAMPLE => (true, &[I32]),
                Extra::MIN_LOD => {
                    (has_levels && (access == Implicit || extras.contains(Extra::GRAD)), &[F32])
                }
                Extra::MAKE_TEXEL_AVAILABLE | Extra::MAKE_TEXEL_VISIBLE => {
                    self.check_memory_scope(call, place + 1)?;
                    let wanted = if extra == Extra::MAKE_TEXEL_VISIBLE { Read } else { Write };
                    (is_shared && access == wanted, &[I32])
                }
                Extra::SIGN_EXTEND => (texel.kind & INT != 0, &[]),
                Extra::ZERO_EXTEND => (texel.kind == UNSIGNED, &[]),
                _ => (true, &[]),
            };
            if !is_allowed {
                let name =
                    crate::spirv::grammar::enumerant_name(OperandKind::ImageOperands, extra.bits());
                return Err(format!("cannot have the operand {name} with this image").into());
            }
            for &shape in shapes {
                place += 1;
                call.require(place, shape)?;
            }
        }
        Ok(())
    }
}
