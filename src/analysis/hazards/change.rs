//! Which functions a change touches: those that it edits, and those whose values it may have changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tree;
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::program::Program;

/// One end's functions that the other end does not have as they are.
pub struct Touched {
    /// Their own code differs.
    pub edited: FxHashSet<FunctionRef>,
    /// Those, the functions inside them and their callers in the same file, in order.
    pub affected: Vec<FunctionRef>,
}

pub fn touched(ends: [(&Program, &[&str]); 2]) -> [Touched; 2] {
    let digested = ends.map(|(program, paths)| {
        let units = paths.iter().filter_map(|path| program.modules.unit(path));
        let of_unit = |unit: UnitId| {
            let functions = program.unit(unit).facts.functions.iter().zip(0..);
            functions.map(move |(function, id)| (FunctionRef { unit, id }, tree::digest(function.body())))
        };
        units.flat_map(of_unit).collect::<Vec<_>>()
    });
    let mut surplus: FxHashMap<u64, isize> = FxHashMap::default();
    for (functions, sign) in digested.iter().zip([-1, 1]) {
        functions.iter().for_each(|(_, digest)| *surplus.entry(*digest).or_default() += sign);
    }
    let edited: [FxHashSet<_>; 2] =
        digested.each_ref().map(|all| all.iter().filter(|(_, it)| surplus[it] != 0).map(|it| it.0).collect());
    // A helper that both ends have may now give its callers something else.
    let named = |end: usize| edited[end].iter().map(move |it| (it.unit, ends[end].0.function(*it).header.name));
    let earlier: FxHashSet<_> = named(0).collect();
    let mut helpers: FxHashMap<UnitId, Vec<_>> = FxHashMap::default();
    for (unit, name) in named(1).filter(|it| !it.1.is_empty() && earlier.contains(it)) {
        helpers.entry(unit).or_default().push(name);
    }
    let mut ends = ends.into_iter().zip(digested);
    edited.map(|edited| {
        let ((program, _), functions) = ends.next().expect("there are two ends");
        let is_affected = |it: &FunctionRef| {
            let mut called = helpers.get(&it.unit).into_iter().flatten();
            program.enclosing(*it).any(|outer| edited.contains(&outer))
                || (it.id != 0 && called.any(|name| program.function(*it).names(name)))
                || edited.contains(it)
        };
        let affected = functions.into_iter().map(|(function, _)| function).filter(is_affected).collect();
        Touched { edited, affected }
    })
}

/// The base's copy of a function that the change left alone.
pub fn same_function(tip: &Program, function: FunctionRef, base: &Program) -> Option<FunctionRef> {
    let (unit, own) = (base.modules.unit(&function.unit.0)?, tip.function(function));
    let digest = tree::digest(own.body());
    let functions = base.unit(unit).facts.functions.iter().zip(0..).filter(|(it, _)| it.header.name == own.header.name);
    // Twins are told apart by their order in the file.
    let rank = tip.unit(function.unit).facts.functions[..function.id as usize]
        .iter()
        .filter(|it| it.header.name == own.header.name && tree::digest(it.body()) == digest)
        .count();
    let twins = functions.filter(|(it, _)| tree::digest(it.body()) == digest);
    twins.take(rank + 1).last().map(|(_, id)| FunctionRef { unit, id })
}
