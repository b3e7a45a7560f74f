#version 460
layout(vertices = 3) out;
layout(location = 0) patch out int level;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = level = gl_PrimitiveID;
}
