# The server scenarios that cannot apply to a gateway. docs/gateway.md has the reasons.
server:
  # Sampling.
  - tools-call-sampling
  - input-required-result-basic-sampling
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # The client's roots.
  - input-required-result-basic-list-roots
  # A question under a fixed key, and an answer without the state that ties it to its call.
  - input-required-result-basic-elicitation
  - input-required-result-ignore-extra-params
