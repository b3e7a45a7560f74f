#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int weight; mat4 joint; };
layout(push_constant) uniform Push { Node first; } push;
layout(binding = 0, row_major) uniform Camera { mat4 view; mat3x4 normal; vec3 eye; float near; };
layout(location = 0) in vec3 position;
layout(location = 1) in ivec2 counts;
layout(location = 0) out mediump vec4 colour;
invariant gl_Position;

void main() {
    mat4 skin = mat4(0);
    Node node = push.first;
    for (int i = 0; i < counts.x; i++, node = node.next) skin += node.joint * float(node.weight);
    precise float depth = near * position.z + eye.z;
    colour = normal * eye;
    gl_Position = inverse(view) * skin * vec4(position, depth);
}
