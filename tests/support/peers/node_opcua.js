// node-opcua as the PLC. Usage: node_opcua.js URL FOLDER [secure].
// Each input line is null (read) or the words to write; each answer is words, or an error's text.
const readline = require("node:readline");
const answer = (value) => process.stdout.write(JSON.stringify(value) + "\n");
console.log = console.error; // the library's warnings must not look like answers
const ua = require("node-opcua-client");
const { OPCUACertificateManager } = require("node-opcua-certificate-manager");

const [url, rootFolder, secure] = process.argv.slice(2);
const attributeId = ua.AttributeIds.Value;
const manager = new OPCUACertificateManager({
  rootFolder,
  automaticallyAcceptUnknownCertificate: true,
});
let client, session, toPlc, fromPlc;

async function variables(node) {
  const { references } = await session.browse(node);
  return references.filter((r) => r.nodeClass === ua.NodeClass.Variable).map((r) => r.nodeId);
}

async function connect() {
  client = ua.OPCUAClient.create({
    clientCertificateManager: manager,
    connectionStrategy: { maxRetry: 0 },
    securityMode: secure ? "SignAndEncrypt" : "None",
    securityPolicy: secure ? ua.SecurityPolicy.Basic256Sha256 : ua.SecurityPolicy.None,
  });
  await client.connect(url);
  session = await client.createSession();
  toPlc = await variables("ns=2;s=Inspector.ToPlc");
  fromPlc = await variables("ns=2;s=Inspector.FromPlc");
}

async function exchange(words) {
  if (!session) await connect();
  if (words === null) {
    const values = await session.read(toPlc.map((nodeId) => ({ nodeId, attributeId })));
    if (values.some((v) => !v.statusCode.isGood() || v.value.dataType !== ua.DataType.UInt16)) {
      throw new Error(`not good UInt16 values: ${values}`);
    }
    return values.map((v) => v.value.value);
  }
  const statuses = await session.write(
    fromPlc.map((nodeId, i) => ({
      nodeId,
      attributeId,
      value: { value: { dataType: ua.DataType.UInt16, value: words[i] } },
    })),
  );
  if (statuses.some((s) => !s.isGood())) throw new Error(`write refused: ${statuses}`);
  return words;
}

(async () => {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    try {
      answer(await exchange(JSON.parse(line)));
    } catch (error) {
      session = undefined;
      await client?.disconnect().catch(() => {});
      answer(String(error));
    }
  }
  process.exit(0);
})();
