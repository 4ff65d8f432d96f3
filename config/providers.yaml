# The Terraform providers that kinds are generated from. Run `make generate`
# after a change. docs/adding-a-provider.md describes every field.
providers:
  - name: random
    source: hashicorp/random
    version: 3.9.0
    stateOnly: true
    resources:
      random_bytes: # Its import ID is the secret itself, and it has no id.
        description: Bytes are random bytes for use as a key or other secret. They go to the connection Secret as attribute.base64 and attribute.hex.
        example:
          forProvider: {length: 32}
      random_id:
        description: An ID is a random number, in several encodings, for making a name unique. It is not secret; use Bytes for one that is.
        externalName: "{{with .prefix}}{{.}},{{end}}{{.id}}"
        example:
          forProvider: {byteLength: 8}
      random_integer:
        description: An Integer is a whole number drawn once from the range min to max.
        externalName: "{{.result}},{{.min}},{{.max}}{{with .seed}},{{.}}{{end}}"
        example:
          forProvider: {min: 1, max: 100}
      random_password:
        description: A Password is a secret random string. It goes to the connection Secret as attribute.result, with its hash as attribute.bcrypt_hash.
        externalName: "" # Its id is always "none", and its import ID is the secret itself.
        noLateInit: [number] # The old name of numeric: the two would conflict.
        example:
          forProvider: {length: 24}
      random_pet:
        description: A Pet is a random name that is easy to say, such as calm-otter.
        importable: false
        example:
          forProvider: {length: 2}
      random_shuffle:
        description: A Shuffle is a list of strings put once into a random order.
        externalName: "" # Its id is always "-".
        example:
          forProvider: {input: [zone-a, zone-b, zone-c], resultCount: 2}
      random_string:
        description: A String is a random string that is shown in status. Use a Password for one that is secret.
        noLateInit: [number]
        example:
          forProvider: {length: 8, special: false, upper: false}
      random_uuid:
        description: A UUID is 128 random bits in the layout of a UUID, with no version bits.
      random_uuid4:
        description: A Uuid4 is a random UUID of version 4.
      random_uuid7:
        description: A Uuid7 is a UUID of version 7, which sorts by the time of its creation.

  - name: tls
    source: hashicorp/tls
    version: 4.3.0
    stateOnly: true
    resources:
      tls_private_key:
        description: A PrivateKey is an RSA, ECDSA or Ed25519 key pair. The private key goes to the connection Secret, as attribute.private_key_pem among other forms, and the public key to status.
        importable: false
        example:
          forProvider: {algorithm: ECDSA, ecdsaCurve: P256}
      tls_cert_request:
        description: A CertRequest is a certificate signing request in PEM format, for a LocallySignedCert or an outside authority to sign.
        importable: false
        example:
          needs: [tls_private_key]
          forProvider:
            privateKeyPemSecretRef: &example-key {name: example-tls-privatekey, key: attribute.private_key_pem}
            subject: [{commonName: app.example.com}]
            dnsNames: [app.example.com]
      tls_self_signed_cert:
        description: A SelfSignedCert is a certificate in PEM format that is signed with its own key, such as the root of a private authority.
        importable: false
        example:
          needs: [tls_private_key]
          forProvider:
            privateKeyPemSecretRef: *example-key
            subject: [{commonName: Example CA}]
            isCaCertificate: true
            validityPeriodHours: 8760
            allowedUses: [cert_signing, crl_signing]
      tls_locally_signed_cert:
        description: A LocallySignedCert is a certificate in PEM format, made by signing a request with the key of an authority that you hold.
        importable: false
        references:
          cert_request_pem: {to: tls_cert_request, attribute: cert_request_pem}
          ca_cert_pem: {to: tls_self_signed_cert, attribute: cert_pem}
        example:
          needs: [tls_self_signed_cert, tls_cert_request]
          forProvider:
            certRequestPemRef: {name: example}
            caCertPemRef: {name: example}
            caPrivateKeyPemSecretRef: *example-key
            validityPeriodHours: 720
            allowedUses: [digital_signature, server_auth]

  - name: time
    source: hashicorp/time
    version: 0.14.0
    stateOnly: true
    resources:
      time_offset:
        description: An Offset is a UTC time at a fixed distance from a base time, which by default is the moment of its creation.
        externalName: >-
          {{.base_rfc3339}},{{or .offset_years ""}},{{or .offset_months ""}},{{or .offset_days ""}},{{or .offset_hours ""}},{{or .offset_minutes ""}},{{or .offset_seconds ""}}
        noLateInit: [base_rfc3339] # A pinned base would outlast a change of triggers.
        example:
          forProvider: {offsetDays: 7}
      time_rotating:
        description: A Rotating is a UTC time that is taken afresh once its rotation period has passed.
        externalName: >-
          {{.rfc3339}},{{if or .rotation_years .rotation_months .rotation_days .rotation_hours .rotation_minutes}}{{or .rotation_years ""}},{{or .rotation_months ""}},{{or .rotation_days ""}},{{or .rotation_hours ""}},{{or .rotation_minutes ""}}{{else}}{{.rotation_rfc3339}}{{end}}
        noLateInit: [rfc3339, rotation_rfc3339] # Pinned times would stop it rotating.
        example:
          forProvider: {rotationDays: 30}
      time_sleep:
        description: A Sleep takes a set time to be created or deleted, so that what depends on it waits.
        externalName: '{{or .create_duration ""}},{{or .destroy_duration ""}}'
        example:
          forProvider: {createDuration: 5s}
      time_static:
        description: A Static is a UTC time that is recorded once, by default at the moment of its creation.
        externalName: "{{.rfc3339}}"
        noLateInit: [rfc3339]

  - name: postgresql
    source: cyrilgdn/postgresql
    version: 1.26.0
    sensitiveSettings: [clientcert.key] # The key itself, with sslinline.
    resources:
      postgresql_role:
        description: A Role is a PostgreSQL user or group.
        externalName: "{{.name}}"
        references:
          roles: &role {to: postgresql_role, attribute: name}
          assume_role: *role
        noLateInit: [encrypted, roles] # A GrantRole may have added the memberships.
        descriptions:
          encrypted: Deprecated. Use encryptedPassword.
        example:
          secrets:
            example-postgresql-role: {password: change-me}
          forProvider:
            name: example
            login: true
            passwordSecretRef: {name: example-postgresql-role, key: password}
      postgresql_database:
        description: A Database is a database on a PostgreSQL server.
        externalName: "{{.name}}"
        references:
          owner: *role
          template: &database {to: postgresql_database, attribute: name}
        descriptions:
          name: The name of the database.
        example:
          needs: [postgresql_role]
          forProvider:
            name: example
            ownerRef: &example {name: example}
      postgresql_schema:
        description: A Schema is a namespace for tables and other objects inside a PostgreSQL database.
        externalName: "{{.database}}.{{.name}}"
        references: {database: *database, owner: *role, policy.role: *role}
        noLateInit: [policy]
        descriptions:
          database: The database that holds the schema. Defaults to the one that the provider connects to.
          policy: Privileges of a role on the schema. Deprecated in favour of a Grant.
        example:
          needs: [postgresql_database]
          forProvider: {name: example, databaseRef: *example, ownerRef: *example}
      postgresql_extension:
        description: An Extension is a PostgreSQL extension installed in one database.
        externalName: "{{.database}}.{{.name}}"
        references:
          database: *database
          schema: &schema {to: postgresql_schema, attribute: name}
        noLateInit: [version] # A pinned version would undo an upgrade of the server's.
        descriptions:
          name: The name of the extension, as pg_available_extensions lists it.
        example:
          forProvider: {name: postgres_fdw} # In the provider's own database, where a Server looks.
      postgresql_function:
        description: A Function is a stored function in a PostgreSQL database.
        references: {database: *database, schema: *schema}
        noLateInit: [returns] # It follows from the OUT arguments.
        example:
          needs: [postgresql_database]
          forProvider:
            name: increment
            databaseRef: *example
            arg: [{name: i, type: integer}]
            returns: integer
            body: BEGIN RETURN i + 1; END;
      postgresql_grant:
        description: A Grant is the exact set of privileges that a role has on a database, a schema or objects in one. An empty list revokes them all.
        importable: false
        references: {database: *database, role: *role, schema: *schema}
        example:
          needs: [postgresql_database]
          forProvider: {databaseRef: *example, roleRef: *example, schema: public, objectType: schema, privileges: [USAGE]}
      postgresql_grant_role:
        description: A GrantRole makes one role a member of another. A Role that is managed here also manages its own memberships, so list them in its roles instead.
        importable: false
        references: {role: *role, grant_role: *role}
        example:
          forProvider: {role: pg_monitor, grantRole: pg_signal_backend}
      postgresql_default_privileges:
        description: DefaultPrivileges are what a role is granted on the objects that an owner creates from now on.
        importable: false
        references: {database: *database, owner: *role, role: *role, schema: *schema}
        example:
          needs: [postgresql_schema]
          forProvider: {databaseRef: *example, schemaRef: *example, ownerRef: *example, role: public, objectType: table, privileges: [SELECT]}
      postgresql_physical_replication_slot:
        description: A PhysicalReplicationSlot makes the server keep its write-ahead log until a standby has received it.
        externalName: "{{.name}}"
        descriptions:
          name: The name of the slot, in lower-case letters, digits and underscores.
      postgresql_replication_slot:
        description: A ReplicationSlot is a stream of one database's changes for logical decoding. The server needs wal_level set to logical.
        externalName: "{{.database}}.{{.name}}"
        references: {database: *database}
        descriptions:
          name: The name of the slot, in lower-case letters, digits and underscores.
        example:
          needs: [postgresql_database]
          forProvider: {name: example_logical, databaseRef: *example, plugin: pgoutput}
      postgresql_publication:
        description: A Publication is a set of tables whose changes are offered to subscribers by logical replication.
        externalName: "{{.database}}.{{.name}}"
        references: {database: *database, owner: *role}
        noLateInit: [all_tables, tables] # State has both, and they conflict as arguments.
        descriptions:
          name: The name of the publication.
        example:
          needs: [postgresql_database]
          forProvider: {name: example, databaseRef: *example, allTables: true}
      postgresql_subscription:
        description: A Subscription copies the changes of publications on another server into a database.
        externalName: "{{.database}}.{{.name}}"
        references:
          database: *database
          publications: {to: postgresql_publication, attribute: name}
          slot_name: {to: postgresql_replication_slot, attribute: name}
        example:
          needs: [postgresql_database]
          secrets:
            example-postgresql-subscription:
              conninfo: host=publisher.example.com dbname=example user=replicator password=change-me
          forProvider:
            name: example
            databaseRef: *example
            publications: [example]
            conninfoSecretRef: {name: example-postgresql-subscription, key: conninfo}
      postgresql_security_label:
        description: A SecurityLabel is a label on a PostgreSQL object, for a label provider that the server has loaded.
        importable: false # The provider accepts an import, but reads nothing from its ID.
        example:
          needs: [postgresql_role]
          forProvider: {labelProvider: anon, objectType: role, objectName: example, label: MASKED}
      postgresql_server:
        description: A Server is a foreign server, an outside source of data that PostgreSQL reaches through a foreign-data wrapper.
        importable: false # As with a security label.
        references:
          fdw_name: {to: postgresql_extension, attribute: name}
          server_owner: *role
        example:
          needs: [postgresql_extension]
          forProvider:
            serverName: example
            fdwNameRef: *example
            options: {host: remote.example.com, dbname: example}
      postgresql_user_mapping:
        description: A UserMapping holds the credentials with which a role connects to a foreign server.
        importable: false # As with a security label.
        sensitive: [options] # They hold the remote password.
        references:
          server_name: {to: postgresql_server, attribute: server_name}
          user_name: *role
        example:
          needs: [postgresql_role, postgresql_server]
          secrets:
            example-postgresql-usermapping: {user: remote, password: change-me}
          forProvider:
            serverNameRef: *example
            userNameRef: *example
            optionsSecretRef: {name: example-postgresql-usermapping}
