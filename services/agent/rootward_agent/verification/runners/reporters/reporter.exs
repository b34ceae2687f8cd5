defmodule RootwardReporter do
  @moduledoc "An ExUnit formatter that writes each test's outcome as a line of JSON."
  use GenServer

  def init(_options) do
    File.open("#{__DIR__}/reports/elixir-#{System.pid()}.steps", [:append, :raw])
  end

  def handle_cast({:test_finished, test}, lines) do
    {outcome, message} = outcome(test.state)
    write(lines, test.tags.file, "#{inspect(test.module)}.#{test.name}", outcome, message)
    {:noreply, lines}
  end

  def handle_cast(_event, lines), do: {:noreply, lines}

  defp outcome(nil), do: {"passed", ""}
  defp outcome({state, why}) when state in [:skipped, :excluded], do: {"skipped", why}

  defp outcome({:failed, [{kind, reason, trace} | _]}),
    do: {"failed", Exception.format_banner(kind, reason, trace)}

  defp outcome({:invalid, _module}), do: {"failed", "setup_all failed"}

  defp write(lines, path, name, outcome, message) do
    fields = [path: path, name: name, outcome: outcome, message: String.slice(message, 0, 300)]
    pairs = Enum.map_join(fields, ",", fn {key, text} -> ~s("#{key}":"#{escape(text)}") end)
    :ok = :file.write(lines, "{#{pairs}}\n")
  end

  defp escape(text) do
    for letter <- String.codepoints(text), String.valid?(letter), into: "" do
      case letter do
        <<byte>> when byte < 32 or byte in [?", ?\\] -> "\\u00" <> Base.encode16(letter)
        _ -> letter
      end
    end
  end
end
