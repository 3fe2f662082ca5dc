apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: earmark
  # For ingress-nginx. With another controller, set the like: see deploy/nginx.conf for the reasons.
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 2g
    nginx.ingress.kubernetes.io/proxy-read-timeout: "43200"
    nginx.ingress.kubernetes.io/proxy-send-timeout: "3600"
    nginx.ingress.kubernetes.io/proxy-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-next-upstream: error timeout http_503 non_idempotent
    # Its access log holds each query, which can hold terms.
    nginx.ingress.kubernetes.io/enable-access-log: "false"
spec:
  ingressClassName: nginx
  tls:
    - hosts: [earmark.example.com]
      secretName: earmark-tls
  rules:
    - host: earmark.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: earmark
                port:
                  name: http
