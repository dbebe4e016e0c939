//! egg itself is the reference.

use egg::{
    Applier, AstSize, ConditionEqual, CostFunction, EGraph, Extractor, Id, Language, PatternAst, RecExpr, Rewrite,
    SimpleScheduler, Subst, Symbol, define_language, multi_rewrite, rewrite,
};
use knaster::egg::Runner;
use knaster::extraction::CostModel;
use knaster::saturation::{Scheduler, StopReason};
use knaster::{Client, ErrorKind};

use crate::support::{Daemon, Random, assert_fails};

define_language! {
    enum Math {
        Num(i32),
        "+" = Add([Id; 2]),
        "*" = Mul([Id; 2]),
        "<<" = Shift([Id; 2]),
        "list" = List(Box<[Id]>),
        Symbol(Symbol),
    }
}

type Rule = Rewrite<Math, ()>;

fn algebra() -> Vec<Rule> {
    vec![
        rewrite!("commute-add"; "(+ ?a ?b)" => "(+ ?b ?a)"),
        rewrite!("commute-mul"; "(* ?a ?b)" => "(* ?b ?a)"),
        rewrite!("associate"; "(+ ?a (+ ?b ?c))" => "(+ (+ ?a ?b) ?c)"),
        rewrite!("factor"; "(+ (* ?a ?b) (* ?a ?c))" => "(* ?a (+ ?b ?c))"),
        rewrite!("add-0"; "(+ ?a 0)" => "?a"),
        rewrite!("mul-1"; "(* ?a 1)" => "?a"),
        rewrite!("double"; "(+ ?a ?a)" => "(* ?a 2)"),
        rewrite!("shift"; "(* ?a 2)" => "(<< ?a 1)"),
        rewrite!("unwrap"; "(list ?a)" => "?a"),
    ]
}

fn random_term(random: &mut Random, depth: u32) -> String {
    if depth == 0 {
        return ["0", "1", "2", "x", "y"][random.below(5) as usize].to_owned();
    }
    let (op, arity) = [("+", 2), ("+", 2), ("*", 2), ("*", 2), ("list", 1), ("list", 3)][random.below(6) as usize];
    format!("({op} {})", Vec::from_iter((0..arity).map(|_| random_term(random, depth - 1))).join(" "))
}

fn parse(text: &str) -> RecExpr<Math> {
    text.parse().unwrap()
}

/// Both run the same iterations, and must end with e-graphs of one size and equal terms of one cost.
#[track_caller]
fn assert_agrees(client: &Client, terms: &[RecExpr<Math>], rules: &[Rule], iterations: usize) {
    let local = egg::Runner::default().with_scheduler(SimpleScheduler).with_time_limit(std::time::Duration::MAX);
    let local = terms.iter().fold(local.with_iter_limit(iterations), egg::Runner::with_expr).run(rules);
    let limits = knaster::saturation::Limits::default().max_iterations(iterations as u64);
    let remote = Runner::new(client).with_scheduler(Scheduler::Simple).with_limits(limits);
    let remote = terms.iter().fold(remote, Runner::with_expr).run(rules).wait().unwrap();

    let egraph = &local.egraph;
    let sizes = (egraph.total_number_of_nodes() as u64, egraph.number_of_classes() as u64);
    assert_eq!((remote.summary.rows, remote.summary.classes), sizes, "{}", terms[0]);
    assert_eq!(remote.best.len(), terms.len());
    let extractor = Extractor::new(egraph, AstSize);
    for ((root, (cost, best)), class) in local.roots.iter().zip(&remote.best).zip(&remote.classes) {
        assert_eq!((*cost, *cost), (extractor.find_best_cost(*root) as f64, AstSize.cost_rec(best) as f64));
        assert_eq!(egraph.lookup_expr(best), Some(egraph.find(*root)));
        assert_eq!(*class == remote.classes[0], egraph.find(*root) == egraph.find(local.roots[0]));
    }
}

#[test]
fn random_terms_agree_with_egg() {
    let daemon = Daemon::start();
    let (client, rules, mut random) = (daemon.client(), algebra(), Random(7));
    for round in 0..24 {
        let terms = [3, 2, 1].map(|depth| parse(&random_term(&mut random, depth)));
        assert_agrees(&client, &terms, &rules, 1 + round % 4);
    }
    assert_agrees(&client, &["(+ x x)", "(<< x 1)", "x", "(+ x x)"].map(parse), &rules, 30);
    assert_eq!(client.list_images().wait().unwrap(), []);
}

#[test]
fn a_left_side_that_is_a_variable_matches_every_class() {
    let daemon = Daemon::start();
    let mut rules = algebra();
    rules.extend([rewrite!("pad"; "?a" => "(+ ?a 0)"), rewrite!("same"; "(list ?a)" => "(list ?a)")]);
    assert_agrees(&daemon.client(), &[parse("(* x (list y 3))")], &rules, 2);
}

#[tokio::test]
async fn an_egraph_goes_with_its_unions_and_the_costs_of_its_ops() {
    let daemon = Daemon::start();
    let mut egraph = EGraph::default();
    let [root, y, two] = ["(* x y)", "y", "2"].map(|text| egraph.add_expr(&parse(text)));
    egraph.union(y, two);
    let op_cost = |node: &Math| if let Math::Mul(_) = node { 4.0 } else { 0.5 };
    let mut shifts = 0;
    let run = Runner::new(&daemon.client()).with_egraph(egraph, [root]).with_op_cost(op_cost).run(&algebra());
    let run = run.on_iteration(|report| {
        shifts += report.rules.iter().filter(|rule| rule.name == "shift").map(|rule| rule.matches).sum::<u64>();
    });
    let outcome = run.await.unwrap();
    assert_eq!((outcome.best[0].0, outcome.best[0].1.to_string()), (1.5, "(<< x 1)".to_owned()));
    assert_eq!((outcome.summary.stop_reason, shifts), (StopReason::Saturated, 1));
}

#[test]
fn a_batch_agrees_with_a_runner_of_egg_for_each_expression() {
    let daemon = Daemon::start();
    let (mut rules, mut random) = (algebra(), Random(9));
    rules.push(rewrite!("wrap"; "?a" => "(list ?a)"));
    let exprs = Vec::from_iter((0..40).map(|round| parse(&random_term(&mut random, round % 4))));
    let limits = knaster::saturation::Limits::default().max_iterations(3);
    let runner = Runner::new(&daemon.client()).with_scheduler(Scheduler::Simple).with_limits(limits);
    let results = runner.run_batch(&exprs, &rules).wait().unwrap().results;
    assert_eq!(results.len(), exprs.len());
    for (expr, remote) in exprs.iter().zip(results) {
        let local = egg::Runner::default().with_scheduler(SimpleScheduler).with_time_limit(std::time::Duration::MAX);
        let egg::Runner { egraph, roots, .. } = local.with_iter_limit(3).with_expr(expr).run(&rules);
        let remote = remote.unwrap();
        assert_eq!(remote.summary.rows, egraph.total_number_of_nodes() as u64, "{expr}");
        assert_eq!(remote.cost, Extractor::new(&egraph, AstSize).find_best_cost(roots[0]) as f64);
        assert_eq!(remote.cost, AstSize.cost_rec(&remote.best) as f64);
        assert_eq!(egraph.lookup_expr(&remote.best), Some(egraph.find(roots[0])));
    }
}

#[tokio::test]
async fn an_expression_of_a_batch_fails_alone() {
    let daemon = Daemon::start();
    let (client, rules) = (daemon.client(), algebra());
    let op_cost = |node: &Math| match node {
        Math::Mul(_) => 4.0,
        Math::Num(7) => f64::INFINITY,
        _ => 1.0,
    };
    let exprs = [parse("(+ x x)"), parse("(+ x 7)"), RecExpr::default(), parse("(* y 2)")];
    let outcome = Runner::new(&client).with_op_cost(op_cost).run_batch(&exprs, &rules).await.unwrap();
    let [first, impossible, empty, last] = outcome.results.try_into().unwrap();
    assert_eq!((first.unwrap().cost, last.unwrap().best.to_string()), (3.0, "(<< y 1)".to_owned()));
    assert_fails(impossible, ErrorKind::InvalidArgument, "no expression of finite cost");
    assert_fails(empty, ErrorKind::InvalidArgument, "empty");

    assert!(Runner::new(&client).run_batch([], &rules).await.unwrap().results.is_empty());
    let with_own = Runner::new(&client).with_expr(&exprs[0]).run_batch(&exprs, &rules);
    assert_fails(with_own.await, ErrorKind::InvalidArgument, "share no e-graph");
    let conditional = rewrite!("r"; "(* ?a ?b)" => "?a" if ConditionEqual::parse("?b", "1"));
    let refused = Runner::new(&client).run_batch(&exprs, [&conditional]);
    assert_fails(refused.await, ErrorKind::InvalidArgument, "is conditional");
}

#[test]
fn nodes_that_print_alike_stay_apart() {
    let daemon = Daemon::start();
    let product = RecExpr::from(vec![Math::Num(5), Math::Symbol("1".into()), Math::Mul([0.into(), 1.into()])]);
    let outcome = Runner::new(&daemon.client()).with_expr(&product).run(&algebra()).wait().unwrap();
    let (cost, best) = &outcome.best[0];
    assert!(*cost == 3.0 && best.contains(&Math::Symbol("1".into())), "{best:?}");
}

#[test]
fn limits_and_cost_models_reach_the_daemon() {
    let daemon = Daemon::start();
    let runner = || Runner::new(&daemon.client()).with_expr(&parse("(list (+ x y) (+ x y))"));
    let grow: [Rule; 1] = [rewrite!("grow"; "(+ ?a ?b)" => "(+ (list ?a) ?b)")];
    let stopped = |runner: Runner<'_, Math>| runner.run(&grow).wait().unwrap().summary;
    assert_eq!(stopped(runner()).iterations, 30);
    assert_eq!(stopped(runner().with_iter_limit(2)).iterations, 2);
    assert_eq!(stopped(runner().with_node_limit(9)).stop_reason, StopReason::RowLimit);
    assert_eq!(runner().with_cost_model(CostModel::Dag).run([]).wait().unwrap().best[0].0, 4.0);
    let impossible = runner().with_op_cost(|node| if node.is_leaf() { f64::INFINITY } else { 1.0 });
    assert_fails(impossible.run([]).wait(), ErrorKind::InvalidArgument, "no expression of finite cost");
}

#[test]
fn rewrites_that_run_code_are_refused() {
    struct Custom;
    impl Applier<Math, ()> for Custom {
        fn apply_one(
            &self,
            _: &mut EGraph<Math, ()>,
            _: Id,
            _: &Subst,
            _: Option<&PatternAst<Math>>,
            _: Symbol,
        ) -> Vec<Id> {
            Vec::new()
        }
    }
    fn always(_: &mut EGraph<Math, ()>, _: Id, _: &Subst) -> bool {
        true
    }
    fn never(_: &mut EGraph<Math, ()>, _: Id, _: &Subst) -> bool {
        false
    }
    let cases: [(Rule, &str); 8] = [
        (rewrite!("r"; "(* ?a 1)" => "?a" if always), "is conditional"),
        (rewrite!("r"; "(* ?a 1)" => "?a" if never), "is conditional"),
        (rewrite!("r"; "(* ?a ?b)" => "(* ?b ?a)" if always), "is conditional"),
        (rewrite!("r"; "x" => "y" if always if always), "is conditional"),
        (rewrite!("r"; "?a" => "(+ ?a 0)" if always), "is conditional"),
        (rewrite!("r"; "(* ?a ?b)" => "?a" if ConditionEqual::parse("?b", "1")), "is conditional"),
        (rewrite!("r"; "(* ?a ?b)" => Custom), "is dynamic"),
        (multi_rewrite!("r"; "?a = (* ?b 1)" => "?a = ?b"), "has a multi-pattern"),
    ];
    let daemon = Daemon::start();
    let client = daemon.client();
    for (rule, fault) in cases {
        let run = Runner::new(&client).with_expr(&parse("(* x 1)")).run(algebra().iter().chain([&rule]));
        assert_fails(run.wait(), ErrorKind::InvalidArgument, &format!("the rewrite \"r\" {fault}"));
    }
    assert_fails(Runner::new(&client).run(&algebra()).wait(), ErrorKind::InvalidArgument, "empty");
    let stranger = Runner::new(&client).with_egraph(EGraph::default(), [Id::from(3)]);
    assert_fails(stranger.run(&algebra()).wait(), ErrorKind::InvalidArgument, "root 3");
}
