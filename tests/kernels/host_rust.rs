// Everyday Rust: enums, statics that name each other, iterators, closures, libm, and a failed
// assertion whose message would need `core::fmt`.
// flags: --kernel=test
// input: 1 2 3 4 5 6 7 8
// output: 20 532 4 27 7 0 5 2 841 42 1008 15 0
#![no_std]

use core::sync::atomic::{AtomicU32, Ordering};

unsafe extern "C" {
    safe fn get_global_id(dimension: u32) -> usize;
    safe fn sinf(angle: f32) -> f32;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Circle(u32),
    Rectangle { width: u16, height: u16 },
    Named(&'static str),
    Huge(u128),
}

struct Link(u32, &'static Link);
struct AddOnDrop<'a>(&'a mut u32);

impl Drop for AddOnDrop<'_> {
    fn drop(&mut self) {
        *self.0 += 1000;
    }
}

static SHAPES: [Shape; 4] = [
    Shape::Circle(3),
    Shape::Rectangle { width: 4, height: 5 },
    Shape::Named("hello"),
    Shape::Huge(1 << 70),
];
static COUNT: AtomicU32 = AtomicU32::new(0);
static PING: Link = Link(1, &PONG);
static PONG: Link = Link(2, &PING);

fn area(shape: &Shape) -> u32 {
    match *shape {
        Shape::Circle(radius) => 3 * radius * radius,
        Shape::Rectangle { width, height } => u32::from(width) * u32::from(height),
        Shape::Named(name) => name.bytes().map(u32::from).sum(),
        Shape::Huge(size) => (size >> 68) as u32,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn test(out: &mut [u32; 13], given: &[u32; 8]) {
    let one = given[get_global_id(0)] as usize;
    for (place, slot) in out[..4].iter_mut().enumerate() {
        *slot = area(&SHAPES[(place + one) % 4]);
    }
    let mut copy = *given;
    copy.reverse();
    copy.swap(0, one);
    out[4] = copy[0];
    out[5] = u32::from(copy[..=one] == given[..=one]);
    out[6] = COUNT.fetch_add(5, Ordering::Relaxed) + COUNT.load(Ordering::Relaxed);
    out[7] = (0..one + 2).fold(&PING, |link, _| link.1).0;
    out[8] = (sinf(one as f32) * 1000.0) as u32;
    let steps: [fn(u32) -> u32; 2] = [|x| x + 1, |x| x * 7];
    out[9] = steps[one](6);
    *AddOnDrop(&mut out[10]).0 = given.iter().copied().max().unwrap();
    out[11] = given.chunks(3).map(|chunk| chunk.iter().sum()).next_back().unwrap();
    assert_eq!(SHAPES[one], Shape::Circle(3), "shape {one}");
    out[12] = 9;
}
