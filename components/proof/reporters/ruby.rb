# frozen_string_literal: true

# Writes each Minitest, RSpec and test-unit result to the report.
#
# Ruby loads this file before Bundler has chosen any version, so it requires nothing. It waits for
# a framework's classes to be defined, and then puts its hooks in front of their methods.
module DeepworkReporter
  # The file that the results go to. Tests mock `File`, so it is opened at once.
  module Report
    @file = ENV["DEEPWORK_REPORT"] && File.open(ENV["DEEPWORK_REPORT"], "ab")
    @file&.sync = true

    class << self
      def open?
        !@file.nil?
      end

      def emit(*fields)
        fields = fields.map { |field| field.to_s.b.gsub(Paths::TOP.b, "").gsub(/0x\h{8,}/, "0x") }
        @file.write("#{fields.map { |field| field.split.join(" ") }.join("\t")}\n")
      end

      # Whoever starts first owns the report. A runner that a test starts is not reported.
      def start(runner)
        return false if @runner

        ENV.delete("DEEPWORK_REPORT")
        emit("begin", @runner = runner)
        @started = true
      end

      def finish
        emit("end", @runner)
        @runner = nil
      end

      def started?
        @started
      end

      def result(status, file, name)
        Guard.check
        emit(status, file, name)
      end

      def broken(file, error)
        emit("broken", file, "#{error.class}: #{error.message.lines.first}")
        missing(file, error)
      end

      # A test may load the file at fault only once it runs.
      def raised(file, error)
        faulty = Paths.of_syntax_error(error)
        faulty ? broken(faulty, error) : missing(file, error)
      end

      def missing(file, error)
        return unless error.is_a?(LoadError)

        paths = [error.path, *Requires.missing_after(error)].compact
        paths.each { |path| emit("missing", file, path) unless path.start_with?("/", ".") }
      end
    end
  end

  # Ruby stops at a file's first `require` that fails, which hides the others. A wrong answer rejects
  # honest work, so only those count that follow it with no other code between.
  module Requires
    LINE = /\A\s*(?:require(?<relative>_relative)?[ (]*["'](?<name>[\w.\/-]+)["']\)?)?\s*(?:#.*)?\s*\z/.freeze

    class << self
      def missing_after(error)
        frames = Array(error.backtrace).map { |frame| frame.match(/\A(.+?):(\d+)/) }.compact
        frames.select { |frame| Paths.own?(frame[1]) }.flat_map do |frame|
          following(Paths.full(frame[1]), frame[2].to_i).reject { |name| supplied?(name) }
        end
      rescue StandardError, LoadError
        []
      end

      def following(file, number)
        lines = File.readlines(file).drop(number).map { |line| LINE.match(line) }.take_while(&:itself)
        lines.reject { |line| line[:relative] }.map { |line| line[:name] }.compact
      end

      # A file that is yet to be loaded may put any of the project's folders on the load path.
      def supplied?(name)
        $LOADED_FEATURES.include?("#{name}.rb") || $LOADED_FEATURES.include?("#{name}.so") ||
          $LOAD_PATH.resolve_feature_path(name) || Gem.find_files(name).any? ||
          Dir.glob("**/#{name}{,.rb}", base: Paths::TOP).any?
      end
    end
  end

  # Tells the project's tests, its code and other people's gems apart.
  module Paths
    START = Dir.pwd
    top = START
    top = File.dirname(top) until File.exist?(File.join(top, ".git")) || top == "/"
    TOP = File.join(top == "/" ? START : top, "")
    CASES = %r{(/test_[^/]*|_test|_spec|(test|spec|rails)_helper)\.rb\z}.freeze

    class << self
      def full(path)
        path.start_with?("/", "<", "(", "-") ? path : "#{START}/#{path.delete_prefix("./")}"
      end

      def own?(path)
        full(path).start_with?(TOP) && !path.match?(%r{/gems/[^/]+-\h[^/]*/})
      end

      def code?(path)
        return true if path == "(eval)"

        path = path[/\A\(eval at (.+):\d+\)/, 1] || path
        inside = "/#{full(path).delete_prefix(TOP)}"
        own?(path) && !inside.match?(%r{/(test|spec)s?/}) && !inside.match?(CASES)
      end

      def of_syntax_error(error)
        path = error.message[/\A(.+?):\d+: /, 1] if error.is_a?(SyntaxError)
        full(path) if path && own?(path)
      end

      # The test file that was being loaded.
      def loading(error)
        frames = Array(error.backtrace).reverse.map { |frame| frame[/\A.+?(?=:\d+)/] }
        paths = [*frames, of_syntax_error(error)].compact.map { |path| full(path) }
        paths.find { |path| own?(path) && path.match?(CASES) }
      end
    end
  end

  # Notices when the code under test replaces a method that decides whether tests pass.
  module Guard
    DECIDING = /\A(Minitest::(Assertions|Expectations?|Reportable|Result|Test)|Test::Unit::(Assertions|TestCase)|
      RSpec::(Core::Example|Expectations(::.*(Target.*|Handler))?|Matchers(::BuiltIn::\w+)?))\z/x.freeze
    METHODS = /\A(assert|refute|must_|wont_|flunk|fail[u_]|passed|expect|handle_|match|does_not_match|
      (be|eq|eql|include|raise_error|to|not_to|to_not|run|capture_exceptions|set_exception)\z)/x.freeze
    @watched = {}
    @seen = {}

    class << self
      def watch(holder, name)
        return unless name.match?(DECIDING)

        [holder, holder.singleton_class].each do |owner|
          @watched[owner] = (owner.instance_methods + owner.private_instance_methods).grep(METHODS)
        end
      end

      def check
        @watched.each { |holder, names| compare(holder, names) }
      end

      # A method of the test's own class hides the framework's.
      def check_class(tests)
        return if @seen[tests]

        @seen[tests] = true
        @watched.each { |holder, names| compare(tests, names) if tests <= holder }
      end

      private

      def compare(holder, names)
        names.each do |name|
          next unless holder.method_defined?(name) || holder.private_method_defined?(name)

          file, = holder.instance_method(name).source_location
          next unless file && @seen.fetch(file) { @seen[file] = Paths.code?(file) }

          Report.emit("tampered", name)
        end
      end
    end
  end

  # Numbers namesakes in the order in which they are written, since they run in any.
  def self.unique(names)
    counts = Hash.new(0)
    names.transform_values { |name| (counts[name] += 1) == 1 ? name : "#{name} ##{counts[name]}" }
  end

  def self.status(faults, skips)
    return "pass" if faults.empty?

    faults.all? { |fault| skips.any? { |skip| fault.is_a?(skip) } } ? "skip" : "fail"
  end

  # Put in front of `Minitest` itself.
  module MinitestRun
    class << self
      attr_accessor :reporter, :names

      # A spec's methods are numbered, and a new test would move the numbers of those below it.
      def name_of(tests, method)
        "#{tests}##{method.to_s.sub(/\Atest_\d{4}_/, "")}"
      end

      def list
        names = ::Minitest::Runnable.runnables.flat_map do |tests|
          Guard.check_class(tests)
          tests.public_instance_methods.grep(/\Atest_/).sort.map do |method|
            [[tests.name, method.to_s, tests.instance_method(method).source_location], name_of(tests.name, method)]
          end
        end
        DeepworkReporter.unique(names.to_h)
      end

      def record(result)
        file = Paths.full(result.source_location.first)
        name = names[[result.klass, result.name, result.source_location]] || name_of(result.klass, result.name)
        result.failures.each { |failure| Report.raised(file, failure.error) }
        Report.result(DeepworkReporter.status(result.failures, [::Minitest::Skip]), file, name)
      end
    end

    def init_plugins(options)
      # One failure must not hide the other tests.
      options[:fail_fast] = false
      super
    end

    # Minitest swallows an interrupt of these, and reports a pass. The second is version 6's.
    %i[__run run_all_suites].each do |method|
      define_method(method) do |reporter, *rest|
        next super(reporter, *rest) unless Report.start("minitest")

        MinitestRun.names = MinitestRun.list
        MinitestRun.reporter = reporter
        super(reporter, *rest).tap { reporter.extend(MinitestEnd) }
      end
    end
  end

  # Put in front of Minitest's reporter, which also gets the results of threads and workers.
  module MinitestResults
    def record(result)
      MinitestRun.record(result) if equal?(MinitestRun.reporter)
      super
    end
  end

  # Parallel tests have ended only when the summary is due.
  module MinitestEnd
    def report
      Report.finish
      super
    end
  end

  # Put in front of RSpec's runner.
  module RSpecRun
    class << self
      attr_accessor :reporter

      def file_of(example)
        Paths.full(example.metadata[:rerun_file_path])
      end

      # An example without a description gets one from its matcher or its line, and neither lasts.
      def name_of(example)
        group = example.metadata[:example_group][:full_description]
        is_bare = example.metadata[:description_args].empty?
        "#{file_of(example)}::#{is_bare ? "#{group} (example)" : example.full_description}"
      end

      def list(examples)
        examples.each { |example| Guard.check_class(example.example_group) }
        @names = DeepworkReporter.unique(examples.to_h { |example| [example, name_of(example)] })
      end

      def record(status, example)
        Report.raised(file_of(example), example.exception)
        Report.result(status, file_of(example), @names.delete(example) || name_of(example))
      end

      def record_the_rest
        @names&.each { |example, name| Report.emit("skip", file_of(example), name) }
      end
    end

    def run(*)
      return super unless Report.start("rspec")

      super.tap do
        RSpecRun.record_the_rest
        Report.finish
      end
    end

    def run_specs(*)
      unless RSpecRun.reporter
        RSpecRun.reporter = @configuration.reporter
        RSpecRun.list(@world.all_examples)
      end
      super
    end
  end

  # Put in front of RSpec's reporter.
  module RSpecResults
    { example_passed: "pass", example_failed: "fail", example_pending: "skip" }.each do |method, status|
      define_method(method) do |example|
        RSpecRun.record(@configuration.dry_run? ? "skip" : status, example) if equal?(RSpecRun.reporter)
        super(example)
      end
    end

    def notify_non_example_exception(error, context)
      if RSpecRun.reporter.nil? || equal?(RSpecRun.reporter)
        Report.broken(Paths.loading(error) || Paths.of_syntax_error(error) || "rspec", error)
      end
      super
    end

    def fail_fast_limit_met?
      equal?(RSpecRun.reporter) ? false : super
    end
  end

  # Put in front of what runs test-unit's suite.
  module TestUnitRun
    def self.record(test, faults)
      file = Paths.full(test.method(test.method_name).source_location&.first || "")
      faults.each { |fault| Report.raised(file, fault.exception) if fault.respond_to?(:exception) }
      faults = faults.grep_v(::Test::Unit::Notification)
      status = DeepworkReporter.status(faults, [::Test::Unit::Omission, ::Test::Unit::Pending])
      Guard.check_class(test.class)
      Report.result(status, file, "#{test.class.name}##{test.local_name}")
    end

    def run(*)
      return super unless Report.start("test-unit")

      faults = []
      add_listener(::Test::Unit::TestResult::FAULT) { |fault| faults << fault }
      add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        own, faults = faults.partition { |fault| fault.test_name == test.name }
        TestUnitRun.record(test, own)
      end
      super.tap { Report.finish }
    end
  end

  HOOKS = {
    "Minitest::CompositeReporter" => lambda do |reporter|
      reporter.prepend(MinitestResults)
      ::Minitest.singleton_class.prepend(MinitestRun)
    end,
    "RSpec::Core::Runner" => ->(runner) { runner.prepend(RSpecRun) },
    "RSpec::Core::Reporter" => ->(reporter) { reporter.prepend(RSpecResults) },
    "Test::Unit::UI::TestRunnerMediator" => ->(mediator) { mediator.prepend(TestUnitRun) }
  }.freeze
  NAME = Module.instance_method(:name)

  def self.on_definition(holder)
    name = NAME.bind(holder).call
    return unless name&.start_with?("Minitest", "RSpec", "Test::Unit")

    HOOKS[name]&.call(holder)
    Guard.watch(holder, name)
  end

  # Minitest and test-unit do not start after a file has failed to load.
  def self.on_exit(error)
    return if Report.started? || error.nil? || error.is_a?(SystemExit)

    file = Paths.loading(error)
    return unless file && File.binread(file).match?(/minitest|test.unit|_helper|TestCase/i)

    Report.start("ruby")
    Report.broken(file, error)
    Report.finish
  end

  if Report.open?
    Report.emit("armed", "ruby")
    # What the command line requires comes before this file.
    is_late = defined?(::Minitest) || defined?(::RSpec) || defined?(::Test::Unit)
    ObjectSpace.each_object(Module).to_a.each { |holder| on_definition(holder) } if is_late
    TracePoint.trace(:end) { |event| on_definition(event.self) unless Paths.own?(event.path) }
    at_exit { on_exit($!) }
  end
end
