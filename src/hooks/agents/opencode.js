// Written by `cairn hook install opencode`, which replaces this file.
import { spawn } from "node:child_process";
import process from "node:process";

const COMMAND = ["cairn", "hook", "opencode"];

/** Each subagent's session, with the session that the person prompts. */
const roots = new Map();

function noteSession(id, parent) {
  if (parent) roots.set(id, roots.get(parent) ?? parent);
}

/** Runs the hook to its end. It never throws, since that would block the tool call. */
function send(cwd, name, session, fields) {
  return new Promise((resolve) => {
    const root = roots.get(session);
    const event = JSON.stringify({
      hook_event_name: name,
      session_id: root ?? session,
      agent_id: root && session,
      cwd,
      ...fields,
    });
    const [program, ...words] = [...COMMAND, "--pid", String(process.pid)];
    const hook = spawn(program, words, { stdio: ["pipe", "ignore", "ignore"] });
    hook.on("error", resolve).on("close", resolve);
    hook.stdin.on("error", () => undefined).end(event);
  }).catch(() => undefined);
}

function call(tool, id, input) {
  return { tool_name: tool, tool_use_id: id, tool_input: input };
}

export default {
  id: "cairn",

  // opencode 1.
  async server({ directory }) {
    return {
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        const prompt = typed.map((part) => part.text).join("\n");
        await send(directory, "chat.message", sessionID, { prompt, turn_id: message.id });
      },
      async "tool.execute.before"({ sessionID, tool, callID }, { args }) {
        await send(directory, "tool.execute.before", sessionID, call(tool, callID, args));
      },
      async "tool.execute.after"({ sessionID, tool, callID, args }) {
        await send(directory, "tool.execute.after", sessionID, call(tool, callID, args));
      },
      async event({ event: { type, properties } }) {
        const part = properties?.part;
        if (type === "session.created") noteSession(properties.info.id, properties.info.parentID);
        if (type === "session.idle") await send(directory, type, properties.sessionID);
        // A tool that throws has no `after`.
        if (part?.type === "tool" && part.state?.status === "error") {
          const failed = call(part.tool, part.callID, part.state.input);
          await send(directory, "tool.execute.after", part.sessionID, failed);
        }
      },
    };
  },

  // opencode 2. Version 1 calls it too, without a location.
  async setup(context) {
    const directory = context.location?.directory;
    if (!directory) return;
    await context.session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
      await send(directory, "chat.message", sessionID, { prompt: prompt.text, turn_id: messageID });
    });
    for (const name of ["execute.before", "execute.after"]) {
      await context.tool.hook(name, async ({ sessionID, tool, id, input }) => {
        await send(directory, `tool.${name}`, sessionID, call(tool, id, input));
      });
    }
    const follow = async () => {
      for await (const { type, data } of context.event.subscribe()) {
        if (type === "session.created") noteSession(data.sessionID, data.parentID);
        if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) {
          await send(directory, "session.idle", data.sessionID);
        }
      }
    };
    follow().catch(() => undefined);
  },
};
