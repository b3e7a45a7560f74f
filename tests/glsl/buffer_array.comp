#version 460
layout(binding = 0) buffer Output { uint sums[]; };
layout(binding = 1) readonly buffer Input { uint numbers[]; } inputs[2];

void main() {
    uint item = gl_GlobalInvocationID.x;
    sums[item] = inputs[0].numbers[item] + inputs[1].numbers[item];
}
