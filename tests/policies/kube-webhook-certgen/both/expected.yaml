target: helm
namespace: ns
needs:
- {object: ValidatingWebhookConfiguration/guard, needs: [Job/patch]}
- {object: APIService/v1.metrics.example.com, needs: [Job/patch]}
