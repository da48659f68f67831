- id: postrender-check
  name: postrender check
  description: Report install-order hazards in rendered charts. Set `files` to the rendered ones.
  entry: postrender check
  language: python
  types: [yaml]
  exclude: (^|/)templates/
- id: postrender-policy
  name: postrender policy validate
  description: Validate postrender policy files.
  entry: postrender policy validate
  language: python
  files: (^|/)postrender[^/]*\.ya?ml$
