#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_16bit_storage : require
layout(local_size_x_id = 0) in;
struct Pair { int key; float values[2]; };
layout(binding = 0) coherent buffer Output { int total; Pair pairs[]; };
layout(binding = 1) readonly buffer Input { int16_t narrow[]; };
shared Pair staged[gl_WorkGroupSize.x];

void main() {
    uint item = gl_LocalInvocationIndex;
    staged[item] = pairs[item % pairs.length()];
    barrier();
    do {
        if (staged[item].key < 0) continue;
        atomicAdd(total, subgroupAdd(int(narrow[item])));
    } while (item-- > 0);
    pairs[0] = staged[0];
}
