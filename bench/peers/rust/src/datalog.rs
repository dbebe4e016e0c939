//! What the peers with compiled Datalog rules share: reading fact files, and reporting the sizes of relations.

use crate::{Result, Run, report_answer, timed};

/// The rows of the file `RELATION.tsv`, each cell as `convert` makes it.
pub fn read_facts<T, const N: usize>(
    run: &Run,
    relation: &str,
    mut convert: impl FnMut(&str) -> Result<T>,
) -> Result<Vec<[T; N]>> {
    let text = run.read_text(&format!("{relation}.tsv"))?;
    let rows = text.lines().map(|line| {
        let cells: Vec<T> = line.split('\t').map(&mut convert).collect::<Result<_>>()?;
        <[T; N]>::try_from(cells).map_err(|_| format!("{relation}.tsv: expected {N} cells in {line:?}").into())
    });
    rows.collect()
}

/// Times `solve`, which gets the name of the analysis, reads its facts, and returns the sizes that the question prints.
/// What it returns beside them is freed untimed.
pub fn time_analysis<T>(run: &Run, solve: impl Fn(&str) -> Result<(Vec<usize>, T)>) -> Result<()> {
    let analysis = run.read_text("analysis")?;
    run.repeat(|| {
        let (sizes, _tables) = timed("seconds", || solve(&analysis))?;
        let text: String = sizes.iter().map(|size| format!("{size}\n")).collect();
        report_answer(crc32fast::hash(text.as_bytes()));
        Ok(())
    })
}
