// The commands and their options. It is the only source file that includes CLI11, which is slow to compile.
#include "client/cli/arguments.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/version.h"
#include "client/cli/argument_conflicts.h"
#include "client/cli/commands.h"
#include "client/cli/option_types.h"
#include "client/formats/egraph_dot.h"
#include "client/formats/text.h"

namespace knaster::cli {
namespace {

using formats::Format;
using formats::Quoted;

constexpr char kFooter[] =
    "An input is a file (compressed too), - for standard input, or @NAME for an image on the server.\n"
    "Without --server, a private daemon runs for this one command.\n"
    "Exit status: 0 for success, 1 for bad input, a failed check or a server error, 2 for wrong usage.\n"
    "Run knaster COMMAND --help for a command's options.";

void AddGlobalOptions(CLI::App& app, GlobalArguments& global) {
  app.set_version_flag("--version", absl::StrCat("knaster ", kVersion));
  app.add_option("--server", global.server, "A running daemon: HOST:PORT or unix:PATH")
      ->envname("KNASTER_SERVER")
      ->type_name("ADDRESS");
  app.add_option("--workspace", global.workspace, "Whose images to use; without it, the daemon's default workspace")
      ->envname("KNASTER_WORKSPACE")
      ->type_name("NAME");
  AddAccessOptions(app, "--", "server", global.access);
  app.get_option("--token-file")->description("Holds a token for the server; or set KNASTER_TOKEN");
  AddValue(app, "--backend", "auto|cuda|cpu", WithDefault("The device to compute on", global.backend),
           [&](const std::string& text) {
             global.backend = text;
             return text == "auto" || text == "cuda" || text == "cpu" ? "" : "is not one of auto, cuda and cpu";
           });
  AddValue(app, "--device", "cpu|cuda|cuda:N", "Which of the daemon's devices runs the calls; or set KNASTER_DEVICE",
           [&](const std::string& text) { return StoreDevice(text, global.access.device); });
  AddNumber<uint32_t>(app, "--threads", "CPU threads of the private daemon (default: all)", global.threads, 1);
  app.add_option("--memory-limit", global.memory_limit, "Device memory of the private daemon, such as 8GiB")
      ->check(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
      ->type_name("SIZE");
  AddValue(app, "--timeout", "TIME", "Limit for each call, such as 30, 500ms or 2m",
           [&](const std::string& text) { return StoreTime(text, global.timeout); });
  app.add_flag("-q,--quiet", global.quiet, "Print no timings and no progress bars");
}

class Commands {
 public:
  Commands(CLI::App& app, Arguments& arguments) : app_(app), arguments_(arguments) {}

  void AddImageCommands() {
    CLI::App& upload = Add("upload", "Make a file resident on the server", Upload,
                           "knaster --server 127.0.0.1:7470 upload calls.csv --as calls");
    AddInput(upload, "FILE", "An e-graph, a graph, a dataflow problem, regions, a program or an array", arguments_);
    AddImageName(upload, "--as", "The image's name; one of the same kind is replaced", arguments_.name)->required();
    AddFormat(
        upload,
        "egraph, edges, adjlist, mtx, dimacs, metis, konect, csr, rules, dataflow, bed, vcf, gff, program, npy, raw, "
        "csv, tsv, pipes, blanks or arrows",
        [](Format) { return true; }, arguments_);
    AddHeader(upload, arguments_);
    AddUndirected(upload, arguments_);
    AddProblemOptions(upload, arguments_);
    AddNewImageOptions(upload, arguments_);

    CLI::App& download =
        Add("download", "Write a resident image to a file", Download, "knaster download calls -o a.csv");
    AddImageName(download, "NAME", "The image", arguments_.name)->required();
    AddOutput(download, "Where to write; - for standard output; .gz or .zst packs")->required();
    AddFormat(
        download, "edges, csv, tsv, adjlist, mtx, dimacs, metis, konect or csr, for a graph",
        [](Format) { return true; }, arguments_);

    CLI::App& list = Add("ls", "List the resident images", List, "knaster ls");
    AddImageName(list, "PREFIX", "Only names that begin with this", arguments_.name);

    CLI::App& remove = Add("rm", "Delete resident images", Remove, "knaster rm calls terms");
    AddValue(remove, "NAME", "", "The images",
             [this](const std::string& text) { return StoreImageName(text, arguments_.names.emplace_back()); })
        ->required()
        ->expected(1, -1)
        ->allow_extra_args();

    CLI::App& fork = Add("fork", "Copy a resident image under a new name", Fork, "knaster fork terms experiment");
    AddImageName(fork, "SOURCE", "The image to copy", arguments_.name)->required();
    AddImageName(fork, "NAME", "A name that no image has, unless --replace is given", arguments_.new_name)->required();
    AddNewImageOptions(fork, arguments_);

    Add("info", "Show the daemon's version, devices, memory, caches and storage", Info, "knaster info");
    Add("health", "Ask whether a daemon is serving", Health, "knaster --server 127.0.0.1:7471 --timeout 2 health",
        "Exits with 0 when it is. It needs no token, and also works on the port of --health-listen.");
  }

  void AddCallCommands() {
    Add("calls", "List the calls in progress on the server", Calls, "knaster calls",
        "Prints id<TAB>method<TAB>workspace<TAB>seconds<TAB>bytes of memory<TAB>progress, oldest first.");
    CLI::App& cancel = Add("cancel", "Stop a call in progress", Cancel, "knaster cancel ID",
                           "It needs the token that made the call, or one that writes in its workspace.");
    AddValue(cancel, "ID", "", "From knaster calls", [this](const std::string& text) {
      arguments_.call_id = text;
      return text.empty() ? "is not an id" : "";
    })->required();
  }

  void AddStorageCommands() {
    CLI::App& retain =
        Add("retain", "Change how a resident image is kept", Retain,
            "knaster retain calls --durable --no-pin --expire 30d", "What no option names stays as it is.");
    AddImageName(retain, "NAME", "The image", arguments_.name)->required();
    AddRetention(retain, arguments_.retention);
    AddNumber(retain, "--expected-version", "Fail unless the image is at this version", arguments_.expected_version);

    CLI::App& exporter = Add("export", "Write an image whole, in the stored format", Export,
                             "knaster export terms -o terms.knaster", "Unlike download, it loses nothing.");
    AddImageName(exporter, "NAME", "The image", arguments_.name)->required();
    AddOutput(exporter, "Where to write; - for standard output; .gz or .zst packs")->required();

    CLI::App& importer =
        Add("import", "Make an exported image resident", Import, "knaster import terms.knaster --as terms",
            "The name and the retention that the image had are not restored.");
    AddInput(importer, "FILE", "From export, or from a daemon's data directory", arguments_);
    AddImageName(importer, "--as", "The image's name; one of the same kind is replaced", arguments_.name)->required();
    AddNewImageOptions(importer, arguments_);
    importer.add_flag("--keep-version", arguments_.keep_version, "Give the image the version that it had");
    AddNumber(importer, "--expected-version", "Replace only this version; 0 replaces nothing",
              arguments_.expected_version);

    Add("workspaces", "List the workspaces that have images", Workspaces, "knaster workspaces");

    CLI::App& move = Add("move-workspace", "Move every image of a workspace to another daemon", MoveWorkspace,
                         "knaster --server old:7470 --workspace compilers move-workspace --to new:7470",
                         "Images keep their versions and retention. After an interruption, run it again.\n"
                         "Without any TLS or token option of its own, the target gets those of the server.");
    AddValue(move, "--to", "ADDRESS", "The target daemon", [this](const std::string& text) {
      arguments_.destination.address = text;
      return text.empty() ? "is not an address" : "";
    })->required();
    move.add_option("--to-workspace", arguments_.destination.workspace, "The workspace there (default: the same)")
        ->type_name("NAME");
    move.add_flag("--copy", arguments_.copy_only, "Delete nothing from the server");
    move.add_flag("--overwrite", arguments_.overwrite, "Replace a different image that the target has under a name");
    AddAccessOptions(move, "--to-", "target", arguments_.destination);
  }

  void AddEGraphCommands() {
    CLI::App& command = Add("canonicalize", "Close an e-graph under congruence", Canonicalize,
                            "knaster canonicalize terms.json --merge pairs.txt -o closed.json",
                            "Prints class<TAB>representative for each class that lost its id.");
    AddInput(command, "EGRAPH", "egraph-serialize JSON, or @NAME, which is changed in place", arguments_);
    command.add_option("--merge", arguments_.merge, "A file of classes to merge first, two a line")->type_name("PAIRS");
    AddTableOptions(command, arguments_);
    AddOutput(command, "Also write the closed e-graph as JSON");
    AddNumber(command, "--max-rounds", "Stop after this many rounds", arguments_.max_rounds);
  }

  void AddRunCommand() {
    CLI::App& run = Add("run", "Run an egglog program", Run, "knaster run rules.egg --max-rows 1000000 --keep terms",
                        "Prints what egglog prints. A limit ends the program with a warning, and keeps its results.");
    run.add_option("FILE", arguments_.programs, "egglog files, which run in order; - for standard input")
        ->required()
        ->type_name("");
    AddImageName(run, "--keep", "Keep the e-graph as an image, replacing an e-graph of that name", arguments_.name);
    AddNewImageOptions(run, arguments_);
    CLI::Option* on = run.add_option("--on", arguments_.input, "Start from this JSON, or go on with @NAME in place")
                          ->type_name("EGRAPH");
    CLI::Option* output = AddOutput(run, "Also write the e-graph as JSON");
    run.add_flag("--dry-run", arguments_.dry_run, "Leave the image of --on as it is")
        ->needs(on)
        ->excludes(output, "--keep");
    run.add_option("-F,--fact-directory", arguments_.fact_directory, "Where input and output find their files")
        ->type_name("DIR");
    AddNumber(run, "--max-iterations", "Stop after this many iterations in all", arguments_.limits.max_iterations);
    AddNumber(run, "--max-rows", "Stop before the e-graph has more rows", arguments_.limits.max_rows);
    AddTimeAndMemoryLimits(run, arguments_.limits);
    AddValue(run, "--scheduler", "simple|backoff",
             WithDefault("simple applies every rule in each iteration", arguments_.back_off ? "backoff" : "simple"),
             [this](const std::string& text) {
               arguments_.back_off = text == "backoff" || text == "back-off";
               return arguments_.back_off || text == "simple" ? "" : "is not one of simple and backoff";
             });
    AddNumber<uint64_t>(run, "--match-limit", WithDefault("backoff bans a rule with more matches", kDefaultMatchLimit),
                        arguments_.bans.match_limit, 1);
    AddNumber<uint64_t>(run, "--ban-length",
                        WithDefault("for this many iterations; a ban doubles both", kDefaultBanLength),
                        arguments_.bans.ban_length, 1);
    run.add_flag("--progress", arguments_.progress, "Report the rows, classes and time of each iteration");
    run.add_flag("--rule-progress", arguments_.rule_progress,
                 "The same, with the matches and time of each rule; --plans adds how it was matched");
    run.add_flag("--plans", arguments_.plans,
                 "As --rule-progress, with each rule's plan and what its steps let through");
  }

  void AddEGraphQueries() {
    constexpr char kEGraph[] = "egraph-serialize JSON, or @NAME";
    CLI::App& extract = Add("extract", "Find the cheapest terms of an e-graph", Extract,
                            "knaster extract terms.json --terms --cost Mul=4",
                            "Prints root<TAB>cost for each root, with inf where there is no term.");
    AddInput(extract, "EGRAPH", kEGraph, arguments_);
    CLI::Option* dag = extract.add_flag("--dag", arguments_.dag, "Count a shared subterm once; a heuristic");
    extract.add_flag("--terms", arguments_.terms, "Print each term in a third column");
    AddNumber<uint64_t>(extract, "--variants", "Print up to this many terms for each root", arguments_.variants, 1)
        ->excludes(dag);
    AddList(extract, "--roots", "A,B", "Classes or globals (default: the e-graph's roots)", arguments_.classes);
    extract.add_option("--costs", arguments_.cost_file, "A file with an op and its cost on each line")
        ->type_name("FILE");
    AddValue(extract, "--cost", "OP=COST", "The cost of one op's rows; inf forbids them",
             [this](const std::string& text) { return StoreOpCost(text, arguments_.op_costs); })
        ->take_all();
    AddTableOptions(extract, arguments_);

    CLI::App& search = Add("search", "Find the matches of a pattern in an e-graph", Search,
                           "knaster search @terms '(Add a (Num n)) (> n 0)'",
                           "Prints one match a line: the class of each term, and then the value of each variable.");
    AddInput(search, "EGRAPH", kEGraph, arguments_);
    AddValue(search, "PATTERN", "", "One or more of egglog's facts", [this](const std::string& text) {
      arguments_.pattern = text;
      return text.empty() ? "is not a pattern" : "";
    })->required();
    AddNumber(search, "--max-matches", "Stop after this many matches", arguments_.max_matches);
    AddTimeAndMemoryLimits(search, arguments_.limits);

    CLI::App& show = Add("show", "Draw an e-graph, or a part of it, as DOT", Show,
                         "knaster show @terms --around sum -o sum.dot", "Graphviz renders it: dot -Tsvg sum.dot");
    AddInput(show, "EGRAPH", kEGraph, arguments_);
    AddOutput(show, "Where to write (default: standard output)");
    CLI::Option* around =
        AddList(show, "--around", "A,B", "Draw only the surroundings of these classes", arguments_.classes);
    const formats::DotOptions defaults;
    AddNumber(show, "--depth", WithDefault("How many steps to go down and up from them", defaults.depth),
              arguments_.max_depth)
        ->needs(around);
    AddNumber(show, "--max-rows", WithDefault("Refuse to draw more", defaults.max_rows), arguments_.limits.max_rows);
  }

  void AddGraphCommands() {
    CLI::App& step = AddSearch("step", "Follow the edges that leave some nodes, one hop", Step,
                               "knaster step calls.csv --from main,init", "Prints one node a line.");
    AddNumber<uint32_t>(step, "--dense-threshold", "Pull instead of push from this percentage of all nodes on",
                        arguments_.dense_threshold_pct, 0, 100);

    CLI::App& reach = AddSearch("reach", "Find all that some nodes reach, with depths", Reach,
                                "knaster reach calls.csv --from main --kinds call,jump",
                                "Prints node<TAB>depth for each reached node. Sources have depth 0.");
    reach.add_flag("--backward", arguments_.backward, "Follow edges from target to source");
    CLI::Option* depth = AddNumber(reach, "--max-depth", "Go at most this many hops", arguments_.max_depth);
    reach.add_flag("--matched-calls", arguments_.matched_calls, "Return only to the site of the call; no depths")
        ->excludes(depth);
    CLI::Option* each = reach.add_flag("--each", arguments_.each, "Search from each source apart; source<TAB>node");
    CLI::Option* sinks = AddList(reach, "--sinks", "A,B", "Report only these nodes", arguments_.sinks)->needs(each);
    CLI::Option* counts = reach.add_flag("--counts", arguments_.counts, "Print source<TAB>count")->needs(each);
    reach.add_flag("--table", arguments_.table, "Print a row for each source, with 1 or 0 for each sink")
        ->needs(sinks)
        ->excludes(counts);

    CLI::App& path = AddSearch("path", "Find a shortest path", Path, "knaster path calls.csv --from main --to exit",
                               "Prints the nodes in order, one a line. Exits with 1 when there is no path.");
    AddValue(path, "--to", "NODE", "The node to end at", [this](const std::string& text) {
      arguments_.to = text;
      return text.empty() ? "is not a node" : "";
    })->required();
  }

  void AddEditCommand() {
    CLI::App& edit = Add("edit", "Remove and add edges of a resident graph", Edit,
                         "knaster edit calls --remove old.csv --add new.csv",
                         "Removes first. The edit is made whole or not at all, and forks keep their edges.");
    AddImageName(edit, "NAME", "The graph", arguments_.name)->required();
    edit.add_option("--add", arguments_.add_file, "An edge list; it may have new nodes, kinds and sites")
        ->type_name("FILE");
    CLI::Option* remove =
        edit.add_option("--remove", arguments_.remove_file, "An edge list; a row removes every edge that equals it")
            ->type_name("FILE");
    edit.add_flag("--ignore-missing", arguments_.ignore_missing, "Let a row of --remove match no edge")->needs(remove);
    AddFormat(
        edit, "edges, adjlist, konect, csv, tsv, pipes, blanks or arrows",
        [](Format format) { return HasNamedNodes(format) || IsDialect(format); }, arguments_);
    AddHeader(edit, arguments_);
    AddUndirected(edit, arguments_);
    AddNumber(edit, "--expected-version", "Fail unless the graph is at this version", arguments_.expected_version);
    AddValue(edit, "--request-id", "ID", "Makes it safe to repeat the command", [this](const std::string& text) {
      arguments_.request_id = text;
      return text.empty() ? "is not an id" : "";
    });
  }

  void AddDataflowCommands() {
    CLI::App& solve = Add("dataflow", "Solve an IFDS problem, with each return matched to its call", Dataflow,
                          "knaster dataflow problem.json --why m2:y",
                          "Prints node<TAB>fact for each pair that holds, the zero fact left out.\n"
                          "With --why, prints the pairs of a path from a seed, and exits with 1 when there is none.");
    AddInput(solve, "PROBLEM", "The problem as JSON, or @NAME", arguments_);
    AddNodeFacts(solve, "--seed", "Start here, and not at the problem's seeds; may be repeated", arguments_.seeds);
    AddProblemOptions(solve, arguments_);
    CLI::Option* why =
        AddNodeFacts(solve, "--why", "Print how this pair comes to hold; may be repeated", arguments_.why);
    solve.add_flag("--fold-calls", arguments_.fold_calls, "Take one step over a call that returns")->needs(why);
    solve.add_flag("--moves", arguments_.moves, "Say in a third column how each step was taken")->needs(why);
    AddList(solve, "--nodes", "A,B", "Print only the pairs of these nodes", arguments_.nodes)->excludes(why);
    solve.add_flag("--with-zero", arguments_.with_zero, "Print the zero fact too")->excludes(why);
    solve.add_flag("--count", arguments_.count_only, "Print only how many pairs there are")->excludes(why);

    CLI::App& explode = Add("explode", "Build the exploded supergraph of a gen/kill problem", Explode,
                            "knaster explode rules.json --keep flow",
                            "Prints {\"row_ptr\": [...], \"col_idx\": [...]}.\n"
                            "Fact f at block b of procedure p is node (p * blocks + b) * facts + f.");
    AddInput(explode, "RULES", "The rules as JSON; - for standard input", arguments_);
    CLI::Option* keep = AddImageName(explode, "--keep", "Also keep the result as a graph image", arguments_.name);
    AddNewImageOptions(explode, arguments_);
    explode.add_flag("--no-csr", arguments_.omit_csr, "Only keep the result, and print nothing")->needs(keep);
  }

  void AddRegionCommands() {
    CLI::App& command = Add("regions", "Sort spans, and merge those that overlap or touch", Regions,
                            "knaster regions peaks.bed.gz > merged.bed",
                            "Prints pattern<TAB>start<TAB>end, with the patterns in byte order.");
    AddInput(command, "FILE", "BED, VCF, GFF, a table of pattern, start and end, or @NAME", arguments_);
    command.add_flag("--sort-only", arguments_.sort_only, "Print every span, and merge none");
    AddImageName(command, "--keep", "Also keep the result as an image", arguments_.name);
    AddNewImageOptions(command, arguments_);
    AddFormat(
        command, "bed, vcf, gff, csv, tsv, pipes or blanks",
        [](Format format) { return IsRegions(format) || (IsDialect(format) && format != Format::kArrows); },
        arguments_);
    AddHeader(command, arguments_);
    AddOutput(command, "Write here instead; .csv has commas, and .gz or .zst packs");
  }

  void AddProgramCommands() {
    constexpr char kProgram[] = "Protobuf text, JSON or binary, or @NAME";
    CLI::App& dispatch = Add("dispatch", "Run a program over arrays", Dispatch,
                             "knaster dispatch saxpy.txtpb --in x=x.npy --in y=y.npy --param a=2 --out y=result.npy",
                             "A buffer without --in starts as zeros, by default as many as the first input has.");
    AddInput(dispatch, "PROGRAM", kProgram, arguments_);
    AddAssignments(dispatch, "--in", "NAME=FILE.npy", "A buffer's contents; also NAME=@BUFFER or NAME=@IMAGE:COLUMN",
                   arguments_.inputs);
    AddAssignments(dispatch, "--out", "NAME=FILE.npy", "Where a buffer goes at the end; also NAME=@BUFFER",
                   arguments_.outputs);
    AddAssignments(dispatch, "--len", "NAME=N", "The elements of a buffer without --in", arguments_.lengths,
                   /*are_lengths=*/true);
    AddAssignments(dispatch, "--param", "NAME=VALUE", "A parameter's value", arguments_.parameters);
    AddValue(dispatch, "--grid", "X,Y,Z",
             "Workgroups along each axis; a program that fills its output element by element needs none",
             [this](const std::string& text) { return StoreGrid(text, arguments_.grid.emplace()); });
    AddImageName(dispatch, "--until-zero", "Repeat until this buffer of the program is all zeros",
                 arguments_.until_zero);
    AddNumber<uint64_t>(dispatch, "--max-passes", "Repeat at most this many times", arguments_.max_passes, 1);
    AddNumber(dispatch, "--loop-budget", "Nodes that the loops of one invocation may run", arguments_.loop_budget);
    dispatch.add_flag("--in-place", arguments_.in_place, "Do not copy resident buffers first; a failure spoils them");
    AddNewImageOptions(dispatch, arguments_);

    CLI::App& compile = Add("compile", "Check a program and compile it", Compile, "knaster compile saxpy.txtpb --ptx",
                            "Prints the program's digest, unless an option asks for something else.");
    AddInput(compile, "PROGRAM", kProgram, arguments_);
    CLI::Option* source = compile.add_flag("--source", arguments_.cuda_source, "Print the generated CUDA source");
    compile.add_flag("--ptx", arguments_.ptx, "Print the PTX")->excludes(source);
  }

 private:
  using Command = decltype(Arguments::command);

  CLI::App& Add(const std::string& name, const std::string& summary, Command run, std::string_view example,
                std::string_view details = "") {
    CLI::App& command = *app_.add_subcommand(name, summary)->group("COMMANDS");
    command.footer(absl::StrCat(details, details.empty() ? "" : "\n", "Example: ", example));
    command.callback([this, run] { arguments_.command = run; });
    return command;
  }

  CLI::App& AddSearch(const std::string& name, const std::string& summary, Command run, std::string_view example,
                      std::string_view details) {
    CLI::App& command = Add(name, summary, run, example, details);
    AddInput(command, "GRAPH", "An edge list or another file of a graph, rules for explode, or @NAME", arguments_);
    AddList(command, "--from", "A,B", "The nodes to start at; a name with a comma goes in \"quotes\"", arguments_.from)
        ->required();
    AddList(command, "--kinds", "MASK", "Follow only these kinds: a mask, or names with commas", arguments_.kinds);
    AddFormat(
        command, "edges, adjlist, mtx, dimacs, metis, konect, csr, rules, csv, tsv, pipes, blanks or arrows",
        [](Format format) { return IsGraph(format) || IsDialect(format) || format == Format::kExplodeRules; },
        arguments_);
    AddUndirected(command, arguments_);
    AddHeader(command, arguments_);
    return command;
  }

  CLI::Option* AddOutput(CLI::App& command, const std::string& help) {
    return command.add_option("-o,--output", arguments_.output, help)->type_name("FILE");
  }

  CLI::App& app_;
  Arguments& arguments_;
};

std::string Complaint(const CLI::App& app, const CLI::ParseError& error) {
  // CLI11 begins some messages with the program's name, which the caller prints too.
  if (!app.get_subcommands().empty()) return std::string(absl::StripPrefix(error.what(), "knaster: "));
  const std::vector<std::string> unknown = app.remaining();
  if (unknown.empty()) return error.get_name() == "RequiredError" ? "a command is required" : error.what();
  return absl::StrCat("there is no ", unknown[0].starts_with('-') ? "option " : "command ", Quoted(unknown[0]));
}

}  // namespace

std::variant<Arguments, int> ParseArguments(int argc, char** argv) {
  Arguments arguments;
  CLI::App app("Keeps e-graphs, graphs and programs resident on a GPU or CPU, and computes over them.", "knaster");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->enable_footer_formatting(false);
  app.get_formatter()->column_width(34);
  // Commands inherit this, so that the global options may follow them.
  app.fallthrough();
  app.footer(kFooter);
  AddGlobalOptions(app, arguments.global);
  Commands commands(app, arguments);
  commands.AddRunCommand();
  commands.AddEGraphQueries();
  commands.AddEGraphCommands();
  commands.AddGraphCommands();
  commands.AddEditCommand();
  commands.AddDataflowCommands();
  commands.AddRegionCommands();
  commands.AddProgramCommands();
  commands.AddImageCommands();
  commands.AddStorageCommands();
  commands.AddCallCommands();
  app.require_subcommand(1);

  std::string complaint;
  try {
    app.parse(argc, argv);
    complaint = Conflict(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    complaint = Complaint(app, error);
  }
  if (complaint.empty()) return arguments;
  const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ";
  std::cerr << "knaster: " << formats::Printable(complaint) << "\nRun knaster " << command << "--help for usage.\n";
  return kExitUsage;
}

}  // namespace knaster::cli
