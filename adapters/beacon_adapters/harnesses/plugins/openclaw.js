// Only the prompt's hook is told the workspace, so it is kept for the session's calls.
const workspaces = new Map();
const sessionOf = (context) => context.sessionId ?? context.sessionKey;

const askIn = (context, workdir) => (payload) => {
  const session = sessionOf(context);
  const cwd = typeof workdir === "string" && workdir.startsWith("/") ? workdir : workspaces.get(session);
  return ask({ session_id: session, cwd: cwd ?? process.cwd(), ...payload });
};
const call = (event, args) => ({ tool_name: event.toolName, tool_input: args, tool_use_id: event.toolCallId });

export default {
  id: "beacon-tui",
  name: "beacon-tui",
  register(api) {
    api.on("after_compaction", (_, context) => void compacted.add(sessionOf(context)));

    api.on("before_prompt_build", async (event, context) => {
      workspaces.set(sessionOf(context), context.workspaceDir);
      const payloads = starts(sessionOf(context));
      if ((context.inputProvenance?.kind ?? "external_user") === "external_user") {
        payloads.push({ hook_event_name: "UserPromptSubmit", prompt: event.currentUserMessage ?? event.prompt });
      }
      const prependContext = await contextFor(payloads, askIn(context));
      return prependContext ? { prependContext } : undefined;
    });

    api.on("before_tool_call", async (event, context) => {
      // This `exec` runs JavaScript, whose own calls come here one by one.
      if (event.toolKind === "code_mode_exec") return;
      const payload = { hook_event_name: "PreToolUse", ...call(event, event.params) };
      const { denial } = await askIn(context, event.params?.workdir)(payload);
      return denial ? { block: true, blockReason: denial } : undefined;
    });

    const afterCall = async (event, context) => {
      const { content = [], details } = event.result ?? {};
      const output = content.map((block) => block.text ?? "").join("\n");
      const exit_code = details?.exitCode ?? (event.isError || details?.status === "error" ? 1 : undefined);
      if (exit_code === undefined) return;
      const payload = { hook_event_name: "PostToolUse", ...call(event, event.args), tool_response: { output, exit_code } };
      const { context: text } = await askIn(context, details?.cwd ?? event.cwd)(payload);
      return text ? { result: { ...event.result, content: [...content, { type: "text", text }] } } : undefined;
    };
    api.registerAgentToolResultMiddleware?.(afterCall, { runtimes: ["openclaw"] });
  },
};
