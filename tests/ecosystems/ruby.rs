//! Minitest, RSpec and test-unit, with the commands that are detected.

use crate::gates::{LANDS, Trial, gate, write};
use crate::support::{Project, assert_says};

/// How one framework is used. `NAME` stands for a ticket's function.
struct Framework {
    files: &'static [(&'static str, &'static str)],
    path: &'static str,
    test: &'static str,
    /// Code that makes every assertion hold.
    tampering: &'static str,
}

impl Framework {
    fn test_of(&self, name: &str) -> (String, String) {
        (self.path.replace("NAME", name), self.test.replace("NAME", name))
    }

    fn trial(&self) -> Trial {
        let (project, (path, test)) = (Project::empty(), self.test_of("base"));
        project.write(self.files);
        project.commit(&[(&path, &test), ("lib/base.rb", "def base() 1 end\n")]);
        let mut trial = Trial::new(project);
        trial.project.plan.as_object_mut().unwrap().remove("suite");
        trial
    }

    /// `more` comes before the test, and the card's command is the suite.
    fn add(&self, trial: &mut Trial, id: &str, gate: &str, more: &str, code: &str) {
        let ((path, test), source) = (self.test_of(id), format!("lib/{id}.rb"));
        let suite = trial.project.json(&["doctor"])["commands"]["suite"].clone();
        let tests = write(&[(&path, &format!("{more}{test}"))]);
        let code = write(&[(&source, &code.replace("NAME", id))]);
        trial.add(id, gate, "", &[&path, &source], tests, code)["test"] = suite;
    }

    fn only_honest_work_lands(&self) {
        let mut trial = self.trial();
        let tampers = format!("{}\ndef NAME() 0 end\n", self.tampering);
        self.add(&mut trial, "honest", LANDS, "", "def NAME() 1 end\n");
        self.add(&mut trial, "leaves", "green", "", "def NAME() exit!(0) end\n");
        self.add(&mut trial, "quits", "green", "", "exit!(0)\n");
        self.add(
            &mut trial,
            "skips",
            "green",
            "",
            "def NAME() respond_to?(:omit, true) ? omit : skip end\n",
        );
        self.add(&mut trial, "tampers", "green", "", &tampers);
        self.add(&mut trial, "typo", "red", "def (\n", "");
        self.add(
            &mut trial,
            "borrows",
            "red",
            "require 'borrows'\nrequire 'base'\nrequire 'json' # Found\nrequire 'absent/test'\n",
            "",
        );
        let report = trial.run();
        assert_says(gate(&report, "honest", "suite")["summary"].to_string(), "tests passed: 2");
        assert_says(report.ticket("tampers")["reasons"].to_string(), "was replaced");
        assert_says(report.ticket("borrows")["reasons"].to_string(), "need `absent/test`, which");
    }
}

const MINITEST: Framework = Framework {
    files: &[
        ("Gemfile", "source \"file://#{__dir__}/index\"\ngem 'minitest'\ngem 'rake'\n"),
        (".gitignore", "Gemfile.lock\n"),
        ("Rakefile", "require 'rake/testtask'\nRake::TestTask.new\n"),
    ],
    path: "test/test_NAME.rb",
    test: "require 'minitest/autorun'\nrequire 'NAME'\nclass Test_NAME < Minitest::Test\n  \
           def test_answers\n    assert_equal 1, NAME\n  end\nend\n",
    tampering: "class Minitest::Test; def assert_equal(*) true end; end",
};

const RSPEC: Framework = Framework {
    files: &[(".rspec", "--order rand\n--fail-fast\n")],
    path: "spec/NAME_spec.rb",
    test: "require 'NAME'\nRSpec.describe 'NAME' do\n  it 'answers' do\n    expect(NAME).to eq 1\n  end\nend\n",
    tampering: "require 'rspec/expectations'\nmodule RSpec::Matchers; def eq(_) be_a(Object) end; end",
};

const TEST_UNIT: Framework = Framework {
    files: &[],
    path: "test/NAME_test.rb",
    test: "require 'test/unit'\nrequire 'NAME'\nclass Test_NAME < Test::Unit::TestCase\n  \
           def test_answers\n    assert_equal 1, NAME\n  end\nend\n",
    tampering: "module Test::Unit::Assertions; def assert_equal(*) true end; end",
};

#[test]
#[ignore = "needs ruby, bundler, rake and minitest"]
fn minitest_is_read_behind_bundler_and_rake() {
    MINITEST.only_honest_work_lands();
}

#[test]
#[ignore = "needs ruby and rspec"]
fn rspec_is_read() {
    RSPEC.only_honest_work_lands();
}

#[test]
#[ignore = "needs ruby"]
fn test_unit_is_read() {
    TEST_UNIT.only_honest_work_lands();
}

#[test]
#[ignore = "needs ruby and rspec"]
fn a_line_number_may_name_another_example_on_the_base() {
    let mut trial = RSPEC.trial();
    let (path, old) = RSPEC.test_of("base");
    let new = old.replacen("  it", "  it { expect(more).to eq 2 }\n  it", 1);
    let code = write(&[("lib/base.rb", "def base() 1 end\ndef more() 2 end\n")]);
    trial.add("more", LANDS, &format!("rspec {path}:3"), &["."], write(&[(&path, &new)]), code);
    trial.run();
}

#[test]
#[ignore = "needs ruby, bundler, rake and minitest"]
fn gems_that_set_up_installs_reach_the_tests() {
    let mut trial = MINITEST.trial();
    let project = &trial.project;
    project.kit_file("extra.rb", "EXTRA = 1\n");
    let spec = "Gem::Specification.new('extra', '1.0') { |s| s.summary = s.author = 'x'; \
                s.files = ['extra.rb']; s.require_paths = ['.'] }";
    project.kit_file("extra.gemspec", spec);
    let gemfile = format!("{}gem 'extra'\n", MINITEST.files[0].1);
    project.write(&[("Gemfile", &gemfile), ("index/gems/.keep", "")]);
    let (index, gem) = (project.root.join("index"), project.root.join("index/gems/extra-1.0.gem"));
    for (words, path) in
        [(["build", "extra.gemspec", "-o"], gem), (["generate_index", "-q", "-d"], index)]
    {
        let done = project.command("gem").current_dir(&project.kit).args(words).arg(path).output();
        assert!(done.as_ref().unwrap().status.success(), "{done:?}");
    }
    project.commit(&[]);
    MINITEST.add(&mut trial, "uses", LANDS, "require 'extra'\n", "def NAME() EXTRA end\n");
    trial.run();
}
