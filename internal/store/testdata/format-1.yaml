# A record with an expired lease, and shared content that it uses.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Secret
  type: terraplane.crossplane.io/record
  metadata:
    name: terraplane-e8208ecbc397da1c43893ec78d3d8e26
    labels:
      terraplane.crossplane.io/record: "e8208ecbc397da1c43893ec78d3d8e26"
    annotations:
      terraplane.crossplane.io/key: team-a/Role/app
  data:
    manifest: eyJmb3JtYXQiOjEsImtleSI6eyJuYW1lc3BhY2UiOiJ0ZWFtLWEiLCJraW5kIjoiUm9sZSIsIm5hbWUiOiJhcHAifSwiZ2VuZXJhdGlvbiI6MTc2NzIyNTYwMDAwMDAwMiwib3duZXIiOnsibmFtZSI6ImFwcCIsInVpZCI6InVpZC0xIn0sImxlYXNlIjp7InRva2VuIjoiVCIsImhvbGRlciI6eyJob3N0IjoicG9kIiwic3BhY2UiOiJzIiwicGlkIjo3LCJzdGFydGVkIjoiOSJ9LCJleHBpcmVzIjoiMjAyNi0wMS0wMVQwMDowMDozMFoifSwicGFydHMiOnsibm90ZSI6eyJzaXplIjo2LCJzaGEyNTYiOiI5OTVjZjIwYTljNDVkYWFmMGEyY2MzMWU4NWMyOTAwMzJjZWQ5N2FhZGJhYzZjOWQ2MjU1OTVmNWNlMGVkNDI3In0sInN0YXRlIjp7InNpemUiOjIxLCJzaGEyNTYiOiJjMmM3MDA1YzNhNWZiODdjNjk0OGM0MGNkYWQ2NWE3NGNlYTA1ODFlZDBiYTk2OTM4N2JjOWU2YWRjYWZiMmJhIiwiY2h1bmtzIjpbInRlcnJhcGxhbmUtZTgyMDhlY2JjMzk3ZGExYzQzODkzZWM3OGQzZDhlMjYtYWJjZDIzNDUtMCIsInRlcnJhcGxhbmUtZTgyMDhlY2JjMzk3ZGExYzQzODkzZWM3OGQzZDhlMjYtYWJjZDIzNDUtMSJdfX19
    note.gz: H4sIAAAAAAACA8vMy8nMSwUA911rSAYAAAA=
- apiVersion: v1
  kind: Secret
  type: terraplane.crossplane.io/chunk
  immutable: true
  metadata:
    name: terraplane-e8208ecbc397da1c43893ec78d3d8e26-abcd2345-0
    labels:
      terraplane.crossplane.io/record: "e8208ecbc397da1c43893ec78d3d8e26"
      terraplane.crossplane.io/chunk-base: "1767225600000001"
  data:
    chunk: H4sIAAAAAAACAysuyMksUcgvSy0=
- apiVersion: v1
  kind: Secret
  type: terraplane.crossplane.io/chunk
  immutable: true
  metadata:
    name: terraplane-e8208ecbc397da1c43893ec78d3d8e26-abcd2345-1
    labels:
      terraplane.crossplane.io/record: "e8208ecbc397da1c43893ec78d3d8e26"
      terraplane.crossplane.io/chunk-base: "1767225600000001"
  data:
    chunk: Uigpz1dIzijNyy4GAK1MqMsVAAAA
- apiVersion: v1
  kind: Secret
  type: terraplane.crossplane.io/record
  metadata:
    name: terraplane-3e5d77b04a0411fd76975a71a18cf184
    labels:
      terraplane.crossplane.io/record: "3e5d77b04a0411fd76975a71a18cf184"
      user.terraplane.crossplane.io/e8208ecbc397da1c43893ec78d3d8e26: ""
    annotations:
      terraplane.crossplane.io/key: /shared/120970d812836f19888625587a4606a5ad23cef31c8684e601771552548fc6b9
  data:
    manifest: eyJmb3JtYXQiOjEsImtleSI6eyJuYW1lc3BhY2UiOiIiLCJraW5kIjoic2hhcmVkIiwibmFtZSI6IjEyMDk3MGQ4MTI4MzZmMTk4ODg2MjU1ODdhNDYwNmE1YWQyM2NlZjMxYzg2ODRlNjAxNzcxNTUyNTQ4ZmM2YjkifSwiZ2VuZXJhdGlvbiI6MTc2NzIyNTYwMDAwMDAwMiwicGFydHMiOnsiY29udGVudCI6eyJzaXplIjo2LCJzaGEyNTYiOiIxMjA5NzBkODEyODM2ZjE5ODg4NjI1NTg3YTQ2MDZhNWFkMjNjZWYzMWM4Njg0ZTYwMTc3MTU1MjU0OGZjNmI5In19fQ==
    content.gz: H4sIAAAAAAACA8vNTynNSQUAKCYkDAYAAAA=
