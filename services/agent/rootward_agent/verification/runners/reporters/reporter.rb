# Makes RSpec, Minitest and test-unit write each test's outcome as a line of JSON. Ruby loads it
# before every program. It requires nothing, since Bundler has yet to choose each gem's version.
module RootwardReporter
  BUSY = "ROOTWARD_REPORTING"
  @owners = {}
  @names = {}
  @seen = Hash.new(0)

  class << self
    # The first run to ask has the report, since tests may start runners of their own.
    def owns?(runner, run)
      ENV[BUSY] = "1"
      @lines ||= File.open("#{__dir__}/reports/ruby-#{Process.pid}.steps", "ab")
      (@owners[runner] ||= run).equal?(run)
    end

    # Namesakes are numbered as they are defined, since they may run in any order. A test that was
    # not known at the start is introduced when it has run.
    def introduce(key, path, name)
      return if @names.key?(key)

      path = File.expand_path(path.to_s, DIRECTORY)
      count = @seen[[path, name]] += 1
      @names[key] = [path, count > 1 ? "#{name} ##{count}" : name]
    end

    def report(key, outcome, message = nil)
      write(*@names[key], outcome, message) if @names.key?(key)
    end

    def write(path, name, outcome, message)
      fields = { path: path, name: name, outcome: outcome, message: message.to_s[0, 300] }
      @lines.syswrite("{#{fields.map { |key, text| "#{quote(key)}:#{quote(text)}" }.join(",")}}\n")
    end

    def quote(text)
      valid = text.to_s.dup.force_encoding("UTF-8").scrub
      %("#{valid.gsub(/["\\\x00-\x1f]/) { |letter| format("\\u%04x", letter.ord) }}")
    end
  end

  module ForRSpec
    def start(*)
      examples = ::RSpec.world.example_groups.flat_map(&:descendant_filtered_examples)
      examples.each { |example| tell_rootward(example, :unreached) }
      super
    end

    def example_passed(example)
      tell_rootward(example, :passed)
      super
    end

    def example_failed(example)
      tell_rootward(example, :failed, example.exception)
      super
    end

    def example_pending(example)
      tell_rootward(example, :skipped, example.execution_result.pending_message)
      super
    end

    def tell_rootward(example, outcome, message = nil)
      return unless RootwardReporter.owns?(:rspec, self)

      path = example.metadata[:rerun_file_path]
      RootwardReporter.introduce(example.object_id, path, example.full_description.strip)
      RootwardReporter.report(example.object_id, outcome, message)
    end

    # A file that does not load, or a hook around a group or the whole suite.
    def notify_non_example_exception(error, context)
      if RootwardReporter.owns?(:rspec, self)
        file = context[/while loading (.+?\.rb)\./, 1]
        test = file ? [File.expand_path(file, DIRECTORY), "", :unloaded] : ["", context, :failed]
        RootwardReporter.write(*test, error)
      end
      super
    end
  end

  module ForMinitest
    def start(*)
      if RootwardReporter.owns?(:minitest, self)
        ::Minitest::Runnable.runnables.each do |suite|
          suite.public_instance_methods.grep(/^test_/).sort.each do |method|
            place = suite.instance_method(method).source_location || []
            # A spec's method has its position in the name, which a new neighbour would shift.
            name = "#{suite.name}.#{method.to_s.sub(/^test_\d{4}_/, "")}"
            RootwardReporter.introduce([suite.name, method.to_s, *place.first(2)], place[0], name)
          end
        end
      end
      super
    end

    def record(result)
      if RootwardReporter.owns?(:minitest, self) && result.respond_to?(:klass)
        key = [result.klass, result.name.to_s, *result.source_location.first(2)]
        RootwardReporter.introduce(key, key[2], "#{result.klass}.#{result.name}")
        outcome = result.skipped? ? :skipped : result.passed? ? :passed : :failed
        RootwardReporter.report(key, outcome, result.failure && result.failure.message)
      end
      super
    end
  end

  # Its methods' arguments differ between versions, so they are passed on unread.
  module ForTestUnit
    def run(*)
      return super if Thread.current[:rootward_test] || !RootwardReporter.owns?(:test_unit, true)

      file, = self.class.instance_method(method_name).source_location
      RootwardReporter.introduce(object_id, file, "#{self.class.name}.#{local_name}")
      begin
        Thread.current[:rootward_test] = self
        # A failure or a skip that was reported meanwhile outranks this.
        super.tap { RootwardReporter.report(object_id, :passed) }
      ensure
        Thread.current[:rootward_test] = nil
      end
    end
    ruby2_keywords :run if respond_to?(:ruby2_keywords, true)

    outcomes = { failure: :failed, error: :failed, pending: :skipped, omission: :skipped }
    outcomes.each do |kind, outcome|
      define_method("add_#{kind}") do |fault, *rest|
        message = fault.respond_to?(:message) ? fault.message : fault
        RootwardReporter.report(object_id, outcome, message)
        super(fault, *rest)
      end
    end
  end

  # What `make -i` does.
  module ForRake
    def execute(*)
      super
    rescue StandardError => error
      warn error.message
    end
  end

  DIRECTORY = Dir.pwd
  HOOKS = {
    "RSpec::Core::Reporter" => ForRSpec,
    "Minitest::CompositeReporter" => ForMinitest,
    "Test::Unit::TestCase" => ForTestUnit,
    "Rake::Task" => (ForRake if ENV["ROOTWARD_KEEP_GOING"]),
  }.freeze
  NAME_OF = Module.instance_method(:name)

  def self.attach(defined)
    hook = HOOKS[NAME_OF.bind(defined).call]
    # The runner in Ruby's own sources has a class of that name too.
    return if hook == ForTestUnit && !defined.method_defined?(:local_name)

    defined.prepend(hook) if hook
  end

  unless ENV[BUSY]
    # What a command line requires is loaded before this file.
    HOOKS.each_key { |name| attach(Object.const_get(name)) if Object.const_defined?(name) }
    TracePoint.new(:end) { |point| attach(point.self) }.enable
  end
end
