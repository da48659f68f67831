needs:
  - {object: HTTPRoute/inner, needs: [Service/shop, Gateway/edge]}
  - {object: GRPCRoute/inner, needs: [Service/shop]}
findings: []
