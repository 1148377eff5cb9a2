//! Ruby: Bundler, with Minitest, RSpec and test-unit.

use deepwork_sdk::plan::{Package, Words};

use super::adapter::{Ecosystem, after, after_subcommand, has_flag, package};
use super::launch::Launch;
use super::layout::Layout;
use super::make;
use crate::files::Folder;
use crate::paths::{above, file_name, is_named_like_tests, parent, within};

const MANIFEST: &str = "Gemfile";
const REPORTER: &str = "deepwork_reporter.rb";
const RAKEFILES: [&str; 3] = ["Rakefile", "rakefile", "Rakefile.rb"];

/// The first writes a missing lock file, and needs no registry if the gems are installed.
const INSTALL: &str = "sh -c 'bundle check || bundle install'";

/// Loads the files that follow it. One that needs an absent gem must not hide the others.
const LOAD_EACH: &str = "ruby -Ilib -Itest -Ispec -e 'until ARGV.empty? do begin; \
                         require File.expand_path(ARGV.shift); rescue LoadError; warn $!; end end'";

pub struct Ruby;

impl Ecosystem for Ruby {
    fn name(&self) -> &'static str {
        "ruby"
    }

    fn layout(&self) -> Layout {
        Layout {
            languages: &["rb"],
            manifests: &["gemfile", "*.gemspec"],
            locks: &[("gemfile.lock", MANIFEST)],
            runner_config: &[".rspec", ".rspec-local", ".rspec_parallel", ".simplecov"],
            support: &["spec_helper.rb", "rails_helper.rb", "spec/factories/", "spec/support/"],
            build: &["rakefile", "rakefile.rb", "*.rake"],
        }
    }

    fn detect(&self, folder: &Folder) -> Option<Package> {
        if make::runs_tests(folder) {
            return None;
        }
        let bundle = folder.upward().find(|it| it.has(MANIFEST));
        let (setup, exec) = if bundle.is_some() { (INSTALL, "bundle exec ") } else { ("", "") };
        let suite = match (specs(folder, exec), tests(folder, exec)) {
            (Some(specs), Some(tests)) => {
                shell_words::join(["sh", "-c", &format!("{specs} && {tests}")])
            }
            (specs, tests) => specs.or(tests)?,
        };
        let lints = folder.has(".rubocop.yml") && bundle.is_none_or(|it| names_gem(&it, "rubocop"));
        let lint = lints.then(|| format!("{exec}rubocop --format emacs"));
        package([setup, &suite, &lint.unwrap_or_default()])
    }

    fn guess<'p>(&self, top: &Folder, path: &'p str) -> Option<(&'p str, Words)> {
        let root = above(path, &["test", "spec"]).unwrap_or(parent(path));
        let line = match path.ends_with("_spec.rb") && has_rspec(&top.at(root)) {
            true => "rspec",
            false => LOAD_EACH,
        };
        Some((root, line.parse().ok()?))
    }

    fn package_name(&self, folder: &Folder) -> Option<String> {
        gemspec(folder)?.strip_suffix(".gemspec").map(String::from)
    }

    fn runner(&self, words: &[String]) -> Option<usize> {
        after(words, &["rspec"]).or_else(|| after_subcommand(words, "rails", &["test"]))
    }

    fn selects_tests(&self, words: &[String]) -> bool {
        let by_name = ["-n", "--name", "--exclude", "--include", "TESTOPTS", "N", "X", "A"];
        let by_example = ["-e", "-E", "-t", "--example", "--example-matches", "--tag"];
        let is_ruby = after(words, &["ruby", "rake", "rails"]).is_some();
        (is_ruby && has_flag(words, &by_name))
            || (after(words, &["rspec"]).is_some() && has_flag(words, &by_example))
    }

    fn target<'w>(&self, word: &'w str, path: &str) -> Option<&'w str> {
        let (variable, file) = word.split_once('=')?;
        (matches!(variable, "TEST" | "SPEC") && file == path).then_some(word)
    }

    fn reporters(&self) -> &'static [(&'static str, &'static str)] {
        &[(REPORTER, include_str!("../../reporters/ruby.rb"))]
    }

    fn instrument(&self, _: &Folder, launch: &mut Launch) {
        let exchange = launch.exchange.clone();
        // `RUBYOPT` is split at white space. `RUBYLIB` is the second choice, as scripts replace it.
        if exchange.contains(char::is_whitespace) {
            launch.prepend("RUBYLIB", &exchange, ":");
            launch.prepend("RUBYOPT", &format!("-r{REPORTER}"), " ");
        } else {
            launch.prepend("RUBYOPT", &format!("-r{exchange}/{REPORTER}"), " ");
        }
        if self.runner(&launch.words).is_some() {
            launch.words.iter_mut().for_each(drop_position);
        }
    }

    fn runner_settings(&self, path: &str, text: &str) -> Vec<String> {
        if !Layout::lists(self.layout().build, &path.to_ascii_lowercase()) {
            return Vec::new();
        }
        let mut task = None;
        let in_task = |line: &&str| {
            task = task.filter(|&depth| indent(line) > depth);
            task = task.or_else(|| is_test_task(line).then(|| indent(line)));
            task.is_some()
        };
        let code =
            text.lines().filter(|line| !matches!(line.trim().chars().next(), None | Some('#')));
        code.filter(in_task).map(|line| line.trim().to_owned()).collect()
    }
}

fn cases_in<'f>(folder: &Folder<'f>, home: &'f str) -> impl Iterator<Item = &'f str> {
    let is_case = |path: &&str| path.ends_with(".rb") && is_named_like_tests(path);
    folder.paths().filter(move |path| within(home, path).is_some()).filter(is_case)
}

fn has_rspec(folder: &Folder) -> bool {
    let Some(first) = cases_in(folder, "spec").next() else { return false };
    let text = folder.text("spec/spec_helper.rb") + &folder.text(first);
    folder.has(".rspec") || !text.contains("minitest")
}

fn specs(folder: &Folder, exec: &str) -> Option<String> {
    has_rspec(folder).then(|| format!("{exec}rspec"))
}

/// The command for Minitest or test-unit.
fn tests(folder: &Folder, exec: &str) -> Option<String> {
    let homes = if has_rspec(folder) { &["test"][..] } else { &["test", "spec"] };
    let home = homes.iter().find(|home| cases_in(folder, home).next().is_some())?;
    let rakefile = RAKEFILES.map(|name| folder.text(name)).join("\n");
    // A task that is given another name is not `test`.
    let is_default = |line: &str| line.contains("TestTask.") && !line.contains([':', '"', '\'']);
    let names_test = |line: &str| is_test_task(line) && line.contains("test");
    let has_task =
        rakefile.lines().any(|line| is_default(&line.replace("::", "")) || names_test(line));
    Some(if folder.has("bin/rails") {
        "bin/rails test".into()
    } else if has_task && (exec.is_empty() || !folder.has(MANIFEST) || names_gem(folder, "rake")) {
        format!("{exec}rake test")
    } else {
        let files = format!("./{home}/**/{{test_*,*_test,*_spec}}.rb");
        format!(
            "{exec}ruby -Ilib -I{home} -e 'Dir[\"{files}\"].sort.each {{ |file| require file }}'"
        )
    })
}

fn is_test_task(line: &str) -> bool {
    let name = line
        .trim()
        .strip_prefix("task")
        .map(|rest| rest.trim_start_matches([' ', '(', ':', '"', '\'']));
    let name = name.and_then(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    line.contains("TestTask.")
        || line.contains("RSpec::Core::RakeTask")
        || matches!(name, Some("test" | "spec"))
}

fn gemspec<'f>(folder: &Folder<'f>) -> Option<&'f str> {
    folder.paths().find(|path| path.ends_with(".gemspec") && file_name(path) == *path)
}

/// Whether the bundle has the gem. `bundle exec` refuses any other.
fn names_gem(folder: &Folder, gem: &str) -> bool {
    let files = [MANIFEST, "Gemfile.lock"].into_iter().chain(gemspec(folder));
    files.map(|name| folder.text(name)).any(|text| text.contains(gem))
}

/// `a_spec.rb:12` and `a_spec.rb[1:2]` are other tests on the base, so the whole file is run.
fn drop_position(word: &mut String) {
    if let Some(at) = word.find(".rb:").or_else(|| word.find(".rb[")) {
        word.truncate(at + ".rb".len());
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::Files;

    fn commands(files: &[(&str, &str)]) -> [String; 3] {
        let package = Ruby.detect(&Files::of(files).folder("")).unwrap_or_default();
        [package.setup, package.suite, package.lint].map(|it| it.unwrap_or_default().join(" "))
    }

    #[test]
    fn commands_follow_the_bundle_and_the_runner() {
        let (spec, test) = (("spec/a_spec.rb", ""), ("test/a_test.rb", ""));
        let (gemfile, config) = (("Gemfile", "gem 'rake'\ngem 'rubocop'"), (".rubocop.yml", ""));
        assert_eq!(commands(&[spec]), ["", "rspec", ""]);
        assert_eq!(
            commands(&[spec, gemfile, config])[1..],
            ["bundle exec rspec", "bundle exec rubocop --format emacs"]
        );
        assert_eq!(commands(&[spec, ("Gemfile", ""), config])[2], "");
        assert_eq!(commands(&[gemfile]), ["", "", ""], "a Gemfile may be only for a web site");
        assert_eq!(commands(&[spec, ("Makefile", "test:\n\trspec")])[1], "");
        assert_eq!(commands(&[test, gemfile, ("bin/rails", "")])[1], "bin/rails test");
        for task in [
            "Rake::TestTask.new do |t|",
            "Minitest::TestTask.create",
            "Rake::TestTask.new(:test)",
            "task test: :x",
        ] {
            assert_eq!(commands(&[test, gemfile, ("Rakefile", task)])[1], "bundle exec rake test");
        }
        let other = ("Rakefile", "Rake::TestTask.new(:units)");
        assert!(commands(&[test, other])[1].starts_with("ruby -Ilib -Itest -e"));
        assert!(
            commands(&[("spec/a_spec.rb", "require 'minitest/autorun'")])[1].contains("-Ispec")
        );
        assert!(commands(&[spec, test])[1].starts_with("sh -c rspec && ruby"));
    }

    #[test]
    fn a_rakefile_may_change_outside_its_test_tasks() {
        let settings = |text: &str| Ruby.runner_settings("Rakefile", text);
        let old = "Rake::TestTask.new do |t|\n  t.pattern = 'test/*'\nend\n";
        assert_eq!(settings(old), settings(&format!("{old}task :docs do\n  sh 'yard'\nend\n")));
        assert_ne!(settings(old), settings(&old.replace('*', "a*")));
    }
}
