- id: postrender-check
  name: postrender check
  description: Report install-order hazards in rendered charts. Set `files` to the rendered ones.
  entry: postrender check
  language: python
  types: [yaml]
  # One run sees all files, and so knows which rules of a policy none of them uses.
  require_serial: true
  exclude: (^|/)templates/
- id: postrender-policy
  name: postrender policy validate
  description: Validate postrender policy files.
  entry: postrender policy validate
  language: python
  files: (^|/)postrender[^/]*\.ya?ml$
