#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_debug_printf : require
#extension GL_EXT_ray_query : require
layout(constant_id = 3) const int LIGHTS = 4;
layout(binding = 0) uniform sampler2D textures[];
layout(binding = 1, r32i) uniform iimage2D counters;
layout(binding = 2) uniform Lights { vec4 lights[LIGHTS * 2]; };
layout(binding = 3) uniform accelerationStructureEXT scene;
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 colour;

void add(inout vec4 sum, vec4 light) { sum += clamp(light, 0, 1); }

void main() {
    vec4 sum = textureOffset(textures[nonuniformEXT(material)], uv, ivec2(-1, 1));
    if (sum.a < 0.5) discard;
    switch (material % 3) {
        case 0: add(sum, lights[LIGHTS]);
        case 1: sum.x += dFdx(interpolateAtCentroid(uv).x); break;
        default: debugPrintfEXT("odd %d", imageAtomicMin(counters, ivec2(uv), -1));
    }
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, 0, 255, sum.xyz, 0, vec3(1), 9);
    while (rayQueryProceedEXT(query)) {}
    colour = sum * rayQueryGetIntersectionTEXT(query, true);
}
