package v1alpha1

// Annotations on generated kinds.
const (
	// AnnotationAllowReplace, when "true", lets a change destroy and re-create
	// the resource.
	AnnotationAllowReplace = Group + "/allow-replace"

	// AnnotationRetryCreate names a create that was cut off, and so allows
	// another.
	AnnotationRetryCreate = Group + "/retry-create"

	// AnnotationLateInitialized is set by the provider once it has filled in
	// the spec. It does so only once, so that drift never reaches the spec.
	AnnotationLateInitialized = Group + "/late-initialized"
)
