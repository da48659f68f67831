target: helm
namespace: ns
needs:
- {object: Job/index, needs: [Elasticsearch/logs]}
- {object: Job/login, needs: [Elasticsearch/logs]}
- {object: Kibana/ui, needs: [Elasticsearch/logs]}
objects:
- object: Job/index
  fields: {/spec/template/spec/initContainers/0/args/2: 'logs-es-http.ns.svc:9200'}
findings: []
