//! The adjoints of one stage's arrays.

use super::Array;

/// One that is done with serves again while it is in the cache.
#[derive(Default)]
pub struct Adjoints {
    live: Vec<Option<Array>>,
    spare: Vec<Array>,
}

impl Adjoints {
    /// An array's adjoint so far, to be [put](Self::put) back.
    pub(super) fn take(&mut self, index: usize, shape: (usize, usize)) -> Array {
        if self.live.len() <= index {
            self.live.resize_with(index + 1, || None);
        }
        self.live[index].take().unwrap_or_else(|| {
            let mut spare = match self.spare.iter().rposition(|spare| spare.shape() == shape) {
                Some(place) => self.spare.swap_remove(place),
                None => Array::default(),
            };
            spare.reshape(shape);
            spare.is_stale = true;
            spare
        })
    }

    /// One that is still stale has gained nothing, and so starts no reverse pass.
    pub(super) fn put(&mut self, index: usize, adjoint: Array) {
        match &mut self.live[index] {
            _ if adjoint.is_stale => self.retire(adjoint),
            Some(sum) => {
                sum.add(&adjoint);
                self.retire(adjoint);
            }
            empty => *empty = Some(adjoint),
        }
    }

    /// Removes an array's adjoint, if it has one.
    pub(super) fn remove(&mut self, index: usize) -> Option<Array> {
        self.live.get_mut(index)?.take()
    }

    pub(super) fn retire(&mut self, adjoint: Array) {
        self.spare.push(adjoint);
    }

    pub(super) fn release(&mut self, index: usize) {
        if let Some(adjoint) = self.remove(index) {
            self.retire(adjoint);
        }
    }

    pub fn update(&mut self, index: usize, shape: (usize, usize), change: impl FnOnce(&mut Array)) {
        let mut adjoint = self.take(index, shape);
        adjoint.settle();
        change(&mut adjoint);
        self.put(index, adjoint);
    }

    pub fn get(&self, index: usize) -> Option<&Array> {
        self.live.get(index)?.as_ref()
    }

    /// Adds another's adjoints.
    pub fn add(&mut self, other: &Self) {
        for (index, term) in other.live.iter().enumerate() {
            if let Some(term) = term {
                self.update(index, term.shape(), |sum| sum.add(term));
            }
        }
    }

    /// Sets all to zero.
    pub fn clear(&mut self) {
        (0..self.live.len()).for_each(|index| self.release(index));
    }
}
