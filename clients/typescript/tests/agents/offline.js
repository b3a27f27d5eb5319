// Import this before a framework: each reads these once, and otherwise calls home.
process.env.NODE_ENV = "production";
process.env.MASTRA_OFFLINE = "true";
process.env.MASTRA_TELEMETRY_DISABLED = "true";
delete process.env.VOLTAGENT_PUBLIC_KEY;
delete process.env.VOLTAGENT_SECRET_KEY;
