//! Reading, writing and measuring images, and making samplers.

use spv_ir::{Builder, Module, Opcode, Result, TargetType, Type, TypeId, Value};

use super::{Backward, Forward, FriendlyCall, OpenClCall, Values, call_opencl, typed};
use crate::legalize::common::calls::remove_unused;
use crate::mapping::friendly::{BuildFriendly, Friendly, Operation};
use crate::mapping::mangling::CType;
use crate::mapping::opencl::SAMPLER_INITIALIZER;
use crate::spirv::Version;
use crate::spirv::spec::{Dim, ImageOperands, Op};

pub fn forward(name: &str, _arity: usize) -> Option<Forward> {
    match name {
        "read_imagef" | "read_imageh" | "read_imagei" | "read_imageui" => Some(read),
        "write_imagef" | "write_imageh" | "write_imagei" | "write_imageui" => Some(write),
        "get_image_width"
        | "get_image_height"
        | "get_image_depth"
        | "get_image_dim"
        | "get_image_array_size" => Some(measure),
        SAMPLER_INITIALIZER => Some(sampler),
        _ => None,
    }
}

pub fn backward(operation: Operation) -> Option<Backward> {
    match operation {
        Operation::Core(Op::ImageRead | Op::ImageSampleExplicitLod) => Some(lift_read),
        Operation::Core(Op::ImageWrite) => Some(lift_write),
        Operation::Core(Op::ImageQuerySize | Op::ImageQuerySizeLod) => Some(lift_measure),
        Operation::Core(Op::ConstantSampler) => Some(lift_sampler),
        _ => None,
    }
}

struct Shape<'m> {
    handle: &'m TargetType,
    /// How many coordinates there are, less that of the layer.
    dimensions: u32,
    is_depth: bool,
    is_arrayed: bool,
    is_multisampled: bool,
    has_levels: bool,
}

impl<'m> Shape<'m> {
    fn of(b: &Builder<'m>, image: Value) -> Option<Self> {
        let Type::Target(handle) = b.module.ty(b.type_of(image)) else { return None };
        let &[dim, depth, arrayed, multisampled, ..] = &*handle.ints else { return None };
        let is_buffer = dim == Dim::DimBuffer as u32;
        Some(Self {
            handle,
            dimensions: if is_buffer { 1 } else { dim.min(2) + 1 },
            is_depth: depth == 1,
            is_arrayed: arrayed == 1,
            is_multisampled: multisampled == 1,
            has_levels: !is_buffer && multisampled == 0,
        })
    }
}

/// Appends image operands. Readers take texels to be signed unless they are told otherwise.
fn push_operands(
    b: &Builder,
    call: &OpenClCall,
    all: &mut Values,
    mut mask: ImageOperands,
    operands: &[Value],
) {
    mask.set(
        ImageOperands::ZERO_EXTEND,
        call.name.ends_with("ui") && call.target.allowance.max_version >= Version::V1_4,
    );
    if !mask.is_empty() {
        all.push(b.module.const_i32(mask.bits()));
        all.extend_from_slice_copy(operands);
    }
}

fn read(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, image) = (b.module, *call.arguments.first()?);
    let shape = Shape::of(b, image)?;
    let (sampler, coordinate, rest) = match *call.arguments {
        [_, sampler, coordinate, ref rest @ ..]
            if matches!(module.ty(b.type_of(sampler)), Type::Target(_)) =>
        {
            (sampler, coordinate, rest)
        }
        [_, coordinate, ref rest @ ..] => {
            let mut operands = Values::from(&[image, coordinate][..]);
            let mask = match (rest, shape.is_multisampled) {
                ([], false) => ImageOperands::empty(),
                (&[level], false) if module.is_zero(level) => {
                    return read(b, &OpenClCall { arguments: &[image, coordinate], ..*call });
                }
                ([_], false) => ImageOperands::LOD,
                (_, true) => ImageOperands::SAMPLE,
                _ => return None,
            };
            push_operands(b, call, &mut operands, mask, rest);
            return Some(b.friendly(Op::ImageRead, call.result, &operands));
        }
        _ => return None,
    };
    let pair_type =
        module.target_type("spirv.SampledImage", &shape.handle.types, &shape.handle.ints);
    let mut operands =
        Values::from(&[b.friendly(Op::SampledImage, pair_type, &[image, sampler]), coordinate][..]);
    match rest {
        [] => {
            push_operands(b, call, &mut operands, ImageOperands::LOD, &[module.zero(TypeId::FLOAT)])
        }
        [_] => push_operands(b, call, &mut operands, ImageOperands::LOD, rest),
        _ => push_operands(b, call, &mut operands, ImageOperands::GRAD, rest),
    }
    // Sampling always gives four lanes, and a depth is the first.
    let texel_type = module.vector_type(
        Some(module.scalar_type(call.result)).filter(|&ty| module.bit_size(ty).is_some())?,
        4,
    );
    let texel = b.friendly(Op::ImageSampleExplicitLod, texel_type, &operands);
    Some(if module.vector_len(call.result).is_some() { texel } else { b.member(texel, 0) })
}

fn write(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let &[image, coordinate, ref level @ .., texel] = call.arguments else { return None };
    let level = if matches!(level, &[level] if b.module.is_zero(level)) { &[] } else { level };
    let mut operands = Values::from(&[image, coordinate, texel][..]);
    push_operands(
        b,
        call,
        &mut operands,
        if level.is_empty() { ImageOperands::empty() } else { ImageOperands::LOD },
        level,
    );
    Some(b.friendly(Op::ImageWrite, TypeId::VOID, &operands))
}

/// The end of a builtin's name for texels of this type, and the operands that it takes.
fn texel_suffix<'v>(
    b: &Builder,
    texel: TypeId,
    operands: &'v [Value],
) -> Option<(&'static str, &'v [Value])> {
    let mask = operands.first().map_or(Some(0), |&mask| b.module.as_bits(mask))?;
    let mask = ImageOperands::from_bits(mask as u32)?;
    let known = ImageOperands::LOD
        | ImageOperands::GRAD
        | ImageOperands::SAMPLE
        | ImageOperands::SIGN_EXTEND
        | ImageOperands::ZERO_EXTEND
        | ImageOperands::NONTEMPORAL;
    let suffix = match b.module.scalar_type(texel) {
        TypeId::FLOAT => "f",
        TypeId::HALF => "h",
        TypeId::I32 if mask.contains(ImageOperands::ZERO_EXTEND) => "ui",
        TypeId::I32 => "i",
        _ => return None,
    };
    let rest = operands.get(1..).unwrap_or(&[]);
    // The builtins that take no level read level zero, and need no extension.
    let is_base_level =
        mask.contains(ImageOperands::LOD) && matches!(rest, &[level] if b.module.is_zero(level));
    known.contains(mask).then_some((suffix, if is_base_level { &[] } else { rest }))
}

fn lift_read(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let (module, result, &[source, coordinate, ref operands @ ..]) =
        (b.module, call.builtin.result, call.arguments)
    else {
        return None;
    };
    let (suffix, rest) = texel_suffix(b, result, operands)?;
    let mut arguments = vec![source];
    if call.builtin.name.operation == Op::ImageSampleExplicitLod.into() {
        let maker = source.as_inst().filter(|&maker| is_pairing(module, b.body, maker))?;
        arguments = module.call_arguments(b.body, maker).to_vec();
    }
    let shape = Shape::of(b, *arguments.first()?)?;
    let arguments: Vec<_> = arguments
        .iter()
        .chain([&coordinate])
        .chain(rest)
        .map(|&value| typed(b, value, false))
        .collect();
    let scalar = module.scalar_type(result);
    let returned = if shape.is_depth { scalar } else { module.vector_type(scalar, 4) };
    let texel = call_opencl(b, &format!("read_image{suffix}"), returned, &arguments, false);
    Some(match module.vector_len(result) {
        _ if returned == result => texel,
        Some(lanes) if shape.is_depth => b.splat(texel, lanes),
        Some(lanes) => b.shuffle(texel, texel, (0..lanes).map(|lane| (lane < 4).then_some(lane))),
        None => b.member(texel, 0),
    })
}

fn lift_write(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let &[image, coordinate, texel, ref operands @ ..] = call.arguments else { return None };
    let (suffix, level) = texel_suffix(b, b.type_of(texel), operands)?;
    let mut arguments: Vec<_> =
        [image, coordinate].iter().chain(level).map(|&value| typed(b, value, false)).collect();
    arguments.push(typed(b, texel, suffix == "ui"));
    Some(call_opencl(b, &format!("write_image{suffix}"), TypeId::VOID, &arguments, false))
}

fn is_pairing(module: &Module, body: &spv_ir::Body, inst: spv_ir::InstId) -> bool {
    module
        .callee(body, inst)
        .and_then(|callee| Friendly::of(module, callee))
        .is_some_and(|name| name.operation == Op::SampledImage.into())
}

/// OpenCL C passes an image and its sampler apart, which leaves their pairing unused.
pub fn remove_unused_pairs(module: &mut Module) -> Result<()> {
    let is_pair = |module: &Module, ty: &Type| matches!(ty, Type::Target(handle) if module.bytes(handle.name) == b"spirv.SampledImage");
    if !module.all_types().any(|(_, ty)| is_pair(module, ty)) {
        return Ok(());
    }
    let remove = |module: &Module, _, body: &mut spv_ir::Body| {
        let pairs: Vec<_> = body
            .insts()
            .filter(|&inst| {
                is_pair(module, module.ty(body[inst].ty)) && is_pairing(module, body, inst)
            })
            .collect();
        remove_unused(body, &pairs);
        Ok(())
    };
    module.edit_bodies(|body| body.may_hold(Opcode::Call), remove).map(drop)
}

fn measure(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, &[image]) = (b.module, call.arguments) else { return None };
    let shape = Shape::of(b, image).filter(|_| module.int_width(call.result).is_some())?;
    let count = shape.dimensions + u32::from(shape.is_arrayed);
    let ty = if count == 1 { TypeId::I32 } else { module.vector_type(TypeId::I32, count) };
    let sizes = if shape.has_levels {
        b.friendly(Op::ImageQuerySizeLod, ty, &[image, module.const_i32(0)])
    } else {
        b.friendly(Op::ImageQuerySize, ty, &[image])
    };
    let lane = match call.name {
        "get_image_dim" if count > 1 => {
            let lanes = (0..module.vector_len(call.result)?)
                .map(|lane| Some(if lane < shape.dimensions { lane } else { count }));
            return Some(b.shuffle(sizes, module.zero(ty), lanes));
        }
        "get_image_width" => 0,
        "get_image_height" if shape.dimensions > 1 => 1,
        "get_image_depth" if shape.dimensions > 2 => 2,
        "get_image_array_size" if shape.is_arrayed => count - 1,
        _ => return None,
    };
    let size = if count == 1 { sizes } else { b.member(sizes, lane) };
    Some(b.resize(size, module.scalar_type(call.result), false))
}

fn lift_measure(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let (module, result, &[image, ref level @ ..]) =
        (b.module, call.builtin.result, call.arguments)
    else {
        return None;
    };
    let shape = Shape::of(b, image).filter(|_| level.iter().all(|&level| module.is_zero(level)))?;
    if module.vector_len(result).unwrap_or(1) != shape.dimensions + u32::from(shape.is_arrayed) {
        return None;
    }
    let image = [typed(b, image, false)];
    let mut sizes = Values::new();
    if shape.dimensions == 1 {
        sizes.push(call_opencl(b, "get_image_width", TypeId::I32, &image, true));
    } else {
        let all = call_opencl(
            b,
            "get_image_dim",
            module.vector_type(TypeId::I32, shape.dimensions.next_power_of_two()),
            &image,
            true,
        );
        sizes.extend((0..shape.dimensions).map(|lane| b.member(all, lane)));
    }
    if shape.is_arrayed {
        sizes.push(call_opencl(
            b,
            "get_image_array_size",
            module.pointer_sized_int(0),
            &image,
            true,
        ));
    }
    let sizes: Values =
        sizes.into_iter().map(|size| b.resize(size, module.scalar_type(result), false)).collect();
    Some(if module.vector_len(result).is_some() { b.composite(result, &sizes) } else { sizes[0] })
}

/// A sampler's literal has the normalised flag in bit 0, the addressing mode in bits 1 to 3, and
/// one more than the filter mode in bits 4 and 5.
fn sampler(b: &mut Builder, call: &OpenClCall) -> Option<Value> {
    let (module, &[literal]) = (b.module, call.arguments) else { return None };
    let stored = || {
        let load =
            literal.as_inst().filter(|&inst| matches!(b.body[inst].op, spv_ir::Op::Load(_)))?;
        module
            .global(b.body.operands(load)[0].as_global()?)
            .as_variable()
            .filter(|variable| variable.constant)?
            .initializer
    };
    let bits = module.as_bits(literal).or_else(|| module.as_bits(stored()?))? as u32;
    let operands = [bits >> 1 & 7, bits & 1, (bits >> 4 & 3).saturating_sub(1)]
        .map(|field| module.const_i32(field));
    Some(b.friendly(Op::ConstantSampler, call.result, &operands))
}

fn lift_sampler(b: &mut Builder, call: &FriendlyCall) -> Option<Value> {
    let fields: Vec<u64> =
        call.arguments.iter().map(|&field| b.module.as_bits(field)).collect::<Option<_>>()?;
    let &[addressing, normalised, filter] = &*fields else { return None };
    let literal =
        b.module.const_bits(TypeId::I32, addressing << 1 | normalised & 1 | (filter + 1) << 4);
    Some(call_opencl(
        b,
        SAMPLER_INITIALIZER,
        call.builtin.result,
        &[(literal, CType::Ellipsis)],
        true,
    ))
}
