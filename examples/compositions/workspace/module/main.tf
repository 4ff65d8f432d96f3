variable "dns_names" {
  description = "The names that the certificate is valid for."
  type        = set(string)
}

variable "subject" {
  description = "Whom the certificate names."
  type = object({
    common_name  = optional(string)
    organization = optional(string, "Development")
  })
  default = {}
}

variable "valid_days" {
  description = "How long the certificate lasts."
  type        = number
  default     = 90
}

resource "tls_private_key" "this" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "this" {
  private_key_pem       = tls_private_key.this.private_key_pem
  dns_names             = var.dns_names
  validity_period_hours = var.valid_days * 24
  allowed_uses          = ["digital_signature", "server_auth"]

  subject {
    common_name  = var.subject.common_name
    organization = var.subject.organization
  }
}
