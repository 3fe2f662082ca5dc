apiVersion: v1
kind: Service
metadata:
  name: earmark
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
