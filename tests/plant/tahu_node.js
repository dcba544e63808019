// An edge node on Eclipse Tahu's client. It is born, reports, dies, and is born again under other aliases.
const {newClient} = require("sparkplug-client");
const [url, start] = [process.argv[2], Number(process.argv[3])];
const pause = ms => new Promise(resolve => setTimeout(resolve, ms));
const at = (second, metrics) => ({timestamp: start + 1000 * second, metrics: metrics.map(metric => ({timestamp: start + 1000 * second, ...metric}))});

async function connect() {
  const client = newClient({serverUrl: url, username: "", password: "", groupId: "site", edgeNode: "edge", clientId: "edge"});
  await new Promise(resolve => client.on("birth", resolve));
  return client;
}

(async () => {
  const first = await connect();
  first.publishNodeBirth(at(0, []));
  first.publishDeviceBirth("pump", at(0, [
    {name: "speed", alias: 1, type: "Int32", value: -5, properties: {engUnit: {type: "String", value: "rpm"}}},
    {name: "on", alias: 2, type: "Boolean", value: true},
  ]));
  for (const second of [1, 2, 3]) first.publishDeviceData("pump", at(second, [{alias: 1, type: "Int32", value: -5 - second}]));
  await pause(300);
  first.client.reconnecting = true;
  first.client.options.reconnectPeriod = 0;
  first.client.stream.destroy();  // so that the broker sends its will
  await pause(300);

  const second = await connect();
  second.publishNodeBirth(at(8, []));
  second.publishDeviceBirth("pump", at(8, [{name: "on", alias: 1, type: "Boolean", value: false}, {name: "speed", alias: 2, type: "Int32", value: 7}]));
  second.publishDeviceData("pump", at(9, [{alias: 2, type: "Int32", value: 9}]), {compress: true});
  await pause(300);
  process.exit(0);
})();
