// Rust with inlined methods and closures. It is only read.

// std::hint::black_box is newer than Debian 12's rustc.
#[inline(always)]
fn black_box(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

struct Counter(u64);

impl Counter {
    #[inline(always)]
    fn step(&mut self) {
        self.0 = black_box(self.0).wrapping_mul(31) ^ 7;
    }
}

#[inline(never)]
fn count(rounds: u64) -> u64 {
    let mut counter = Counter(rounds);
    (0..rounds).for_each(|_| counter.step());
    counter.0
}

fn main() {
    println!("{}", count(black_box(3)));
}
