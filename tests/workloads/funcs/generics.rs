// SPDX-License-Identifier: GPL-2.0-only

//! A method, and a panic through a probed frame.
use std::sync::atomic::{AtomicU32, Ordering};

static DROPPED: AtomicU32 = AtomicU32::new(0);

struct Counter(u32);

impl Drop for Counter {
    fn drop(&mut self) {
        DROPPED.fetch_add(self.0, Ordering::SeqCst);
    }
}

impl Counter {
    #[inline(never)]
    fn bump(&mut self) {
        self.0 += 1 + DROPPED.load(Ordering::SeqCst);
    }
}

#[inline(never)]
fn fails(rounds: u32) {
    let mut counter = Counter(0);
    for _ in 0..rounds {
        counter.bump();
    }
    std::panic::resume_unwind(Box::new(()));
}

fn main() {
    assert!(std::panic::catch_unwind(|| fails(4)).is_err());
    assert_eq!(DROPPED.load(Ordering::SeqCst), 4);
    println!("calls 4 generics::Counter::bump\ncalls 1 generics::fails");
}
