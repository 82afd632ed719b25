// SPDX-License-Identifier: GPL-2.0-only

//! Every kind of function in one module, and one outside it. Those inside get 63 calls.
use std::sync::atomic::{AtomicU32, Ordering};

static SUM: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn add(amount: u32) {
    SUM.fetch_add(amount, Ordering::SeqCst);
}

mod store {
    pub struct Shelf<T>(pub T);

    pub trait Weighed {
        fn weigh(&self);
    }

    impl<T> Shelf<T> {
        #[inline(never)]
        pub fn stock(&self) {
            crate::add(1)
        }
    }

    impl<T> Weighed for Shelf<T> {
        #[inline(never)]
        fn weigh(&self) {
            crate::add(2)
        }
    }

    impl Weighed for u8 {
        #[inline(never)]
        fn weigh(&self) {
            crate::add(3)
        }
    }

    impl<T> Drop for Shelf<T> {
        #[inline(never)]
        fn drop(&mut self) {
            crate::add(4)
        }
    }

    #[inline(never)]
    pub fn generic<T>() {
        crate::add(5)
    }

    #[inline(never)]
    pub fn plain() {
        crate::add(6)
    }
}

#[inline(never)]
fn outside() {
    add(7)
}

fn main() {
    use store::Weighed;
    let shelf = store::Shelf(main as fn() -> ());

    (0..2).for_each(|_| shelf.stock());
    (0..4).for_each(|_| shelf.weigh());
    (0..8).for_each(|_| 0u8.weigh());
    (0..16).for_each(|_| store::generic::<u64>());
    (0..32).for_each(|_| store::plain());
    outside();
}
