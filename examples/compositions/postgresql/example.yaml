# All that an application team writes. The login is in the Secret orders-database.
apiVersion: platform.example.org/v1alpha1
kind: AppDatabase
metadata:
  name: orders
spec:
  connectionLimit: 10
