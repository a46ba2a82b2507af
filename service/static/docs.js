// Swagger UI would otherwise send the schema's address to an online validator.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#api", deepLinking: true, validatorUrl: null });
