output "certificate" {
  description = "The certificate, in PEM."
  value       = tls_self_signed_cert.this.cert_pem
}

output "expires_at" {
  description = "When the certificate expires."
  value       = tls_self_signed_cert.this.validity_end_time
}

output "private_key" {
  value     = tls_private_key.this.private_key_pem
  sensitive = true
}
