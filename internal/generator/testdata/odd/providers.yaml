providers:
  - name: odd
    source: example/odd
    version: 1.0.0
    exclude: [odd_excluded]
    resources:
      odd_thing:
        references:
          namespace: {to: odd_numbered, attribute: name}
          rule.target.name: {to: odd_numbered, attribute: name}
