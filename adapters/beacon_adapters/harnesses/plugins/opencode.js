export const BeaconTui = async ({ client, directory }) => {
  const askIn = (session) => async (payload) => {
    const reply = await ask({ session_id: session, cwd: directory, ...payload });
    if (reply.notice) {
      // There is no screen to show it on in a headless run.
      const toast = async () => client.tui.showToast({ body: { message: reply.notice, variant: "info" } });
      toast().catch(() => {});
    }
    return reply;
  };
  const call = (input, args) => ({ tool_name: input.tool, tool_input: args, tool_use_id: input.callID });

  return {
    event: async ({ event }) => {
      if (event.type === "session.compacted") compacted.add(event.properties.sessionID);
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const last = parts.at(-1);
      if (!last) return;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const payloads = [...starts(sessionID), { hook_event_name: "UserPromptSubmit", prompt }];
      const text = await contextFor(payloads, askIn(sessionID));
      // Parts are sorted by id, and a longer id comes just after its prefix.
      const id = `${last.id}b`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async (input, { args }) => {
      const { denial } = await askIn(input.sessionID)({ hook_event_name: "PreToolUse", ...call(input, args) });
      if (denial) throw new Error(denial);
    },

    "tool.execute.after": async (input, result) => {
      if (typeof result?.output !== "string") return;
      const payloads = starts(input.sessionID);
      if (typeof result.metadata?.exit === "number") {
        const tool_response = { output: result.output, exit_code: result.metadata.exit };
        payloads.push({ hook_event_name: "PostToolUse", ...call(input, input.args), tool_response });
      }
      const text = await contextFor(payloads, askIn(input.sessionID));
      if (text) result.output += `\n\n${text}`;
    },
  };
};
